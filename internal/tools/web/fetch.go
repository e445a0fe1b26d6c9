// Package web is the fetch tool. It downloads a URL within limits and with the user's consent, and turns
// the response into pages of text.
package web

import (
	"context"
	_ "embed"
	"fmt"
	"net/url"
	"slices"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed fetch.md
var description string

const (
	// ToolName is also what a tool: rule calls it.
	ToolName = "fetch"
	// fetching is ACP's kind for such a call.
	fetching session.Activity = "fetch"
)

// Consent decides on the host of a redirect, in the middle of a call.
type Consent interface {
	Policy() permission.Policy
	// Redirect returns nil if the user allows what is needed.
	Redirect(ctx context.Context, shown session.Display, need tool.Need) error
}

// Fetch returns the tool for one session.
func Fetch(consent Consent, loopback Loopback) tool.Tool {
	return (&fetcher{consent: consent, loopback: loopback, network: realNetwork()}).build()
}

type fetcher struct {
	consent  Consent
	loopback Loopback
	network  network
	recent   recentDocuments
}

type input struct {
	URL  string `json:"url"`
	Page int    `json:"page"`
}

func (f *fetcher) build() tool.Tool {
	return typed.Tool[input]{Name: ToolName, Page: description, Parallel: true, Display: display, Prepare: f.prepare}.Build()
}

func display(in input) session.Display {
	title := "Fetch " + in.URL
	if in.Page > 1 {
		title += fmt.Sprintf(" (page %d)", in.Page)
	}
	return session.Display{Title: title, Activity: fetching}
}

func (f *fetcher) prepare(_ context.Context, in input) (tool.Action, error) {
	target, err := parseURL(in.URL)
	if err != nil {
		return tool.Action{}, err
	}
	if in.Page < 0 {
		return tool.Action{}, fmt.Errorf("there is no page %d; the first is 1", in.Page)
	}
	number := max(in.Page, 1)
	needs := []tool.Need{{Access: tool.Query, Target: ToolName}}
	if kept := f.recent.find(target.String()); kept != nil && number > 1 {
		// Nothing is sent, so there is nothing to ask. But a deny rule may have been added since.
		refusal := f.consent.Policy().Judge(needOf(target), needOf(kept.source)).Refusal
		return tool.Action{Needs: needs, Run: func(context.Context, tool.Call) (tool.Result, error) { return kept.page(number) }}, refusal
	}
	first := f.stopAt(target)
	if !first.needsNoQuestion(f.consent.Policy()) {
		needs = append(needs, needOf(target))
	}
	return tool.Action{Needs: needs, Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		doc, err := f.fetch(ctx, first)
		if ctx.Err() != nil {
			return tool.Result{}, ctx.Err()
		}
		if err != nil {
			return tool.Result{}, err
		}
		f.recent.keep(doc)
		return doc.page(number)
	}}, nil
}

func needOf(u *url.URL) tool.Need { return tool.Need{Access: permission.Fetch, Target: hostAndPort(u)} }

const maxRedirects = 10

// fetch follows redirects itself, since the user's time to answer must not count as the server's.
func (f *fetcher) fetch(ctx context.Context, first stop) (*document, error) {
	d := download{network: f.network, loopback: f.loopback, timeLeft: f.network.timeLimit}
	visited := []stop{first}
	for {
		at := visited[len(visited)-1]
		got, err := d.get(ctx, at)
		switch {
		case err != nil:
			return nil, fmt.Errorf("could not fetch %s: %w", at, err)
		case got.location == "":
			return newDocument(ctx, first.URL, at.URL, got)
		case len(visited) > maxRedirects:
			return nil, fmt.Errorf("%s redirects more than %d times; it may need cookies or a login, which fetch lacks", first, maxRedirects)
		}
		address, err := resolveURL(at.URL, got.location)
		if err != nil {
			return nil, fmt.Errorf("%s redirects to an address that cannot be fetched: %w", at, err)
		}
		next := f.stopAt(address)
		if err = d.checkName(address); err == nil {
			err = f.admit(ctx, visited, next)
		}
		if err != nil {
			return nil, fmt.Errorf("%s redirects to %s: %w", at, next, err)
		}
		visited = append(visited, next)
	}
}

// admit asks about a redirect, unless a rule decides or this call has been to that host.
func (f *fetcher) admit(ctx context.Context, visited []stop, next stop) error {
	policy := f.consent.Policy()
	verdict := policy.Judge(needOf(next.URL))
	if verdict.Refusal != nil {
		return verdict.Refusal
	}
	isNext := func(s stop) bool { return s.ownPort == next.ownPort && sameHost(s.URL, next.URL) }
	if verdict.Free() || next.needsNoQuestion(policy) || slices.ContainsFunc(visited, isNext) {
		return nil
	}
	return f.consent.Redirect(ctx, session.Display{Title: "Follow a redirect to " + next.String(), Activity: fetching}, needOf(next.URL))
}
