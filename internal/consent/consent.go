// Package consent owns every request for the user's permission, and the grants that an
// "always" leaves behind. Package permission decides whether a request is needed.
//
// Each [session.PermissionKind] has a method of [Asker] that builds its request. All of
// them go through Asker.ask, which puts the request and records the answer.
package consent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Options connect an [Asker] to its session.
type Options struct {
	Journal *journal.Journal
	Front   *frontend.Slot
	Grants  *Grants
	// Policy returns what is allowed now.
	Policy func() permission.Policy
	// ReadOnly reports whether the work is for a slash command that may change nothing.
	ReadOnly func() bool
	// Go runs f on a goroutine that the session's end waits for. Once that end has
	// begun, it does nothing and reports false.
	Go func(tx *journal.Tx, f func(life context.Context)) bool
}

// An Asker asks for consent in one session. It is safe for concurrent use.
type Asker struct{ opts Options }

// New returns a session's asker.
func New(opts Options) *Asker { return &Asker{opts} }

// Policy returns what is allowed now.
func (a *Asker) Policy() permission.Policy { return a.opts.Policy() }

// ask puts a request to the user, and records the answer with its grants. It returns nil
// for a yes, and a [session.Refusal] for a no. Any other error means that there was no answer.
//
// fingerprint is that of the tool which a grant would allow, or "".
func (a *Asker) ask(ctx context.Context, request session.PermissionRequest, fingerprint string) error {
	_, err := a.decide(ctx, request, fingerprint)
	return err
}

// refusedInResult are the requests whose refusal becomes a call's result, in which the model reads the user's words.
var refusedInResult = []session.PermissionKind{session.PermitCall, session.PermitOutsideSandbox, session.PermitPlan, session.PermitRedirect}

// decide is ask, and also says which yes it was.
func (a *Asker) decide(ctx context.Context, request session.PermissionRequest, fingerprint string) (session.Decision, error) {
	decision, err := a.opts.Front.Permit(ctx, request)
	words, refused := errors.AsType[session.Refusal](err)
	if refused {
		decision = session.Reject
	} else if err != nil {
		return session.Reject, err
	}
	a.opts.Grants.Record(a.opts.Journal, request, decision, words, fingerprint)
	if words != "" && !slices.Contains(refusedInResult, request.Kind) {
		a.opts.Journal.Record(session.Remark{Text: fmt.Sprintf("The user has refused belay's request %q. They say: %s", request.Call.Title, string(words))})
	}
	if decision == session.Reject {
		return decision, words
	}
	return decision, nil
}

// newRequest returns the request that a verdict calls for.
func newRequest(kind session.PermissionKind, call session.ToolCall, verdict permission.Verdict) session.PermissionRequest {
	request := session.PermissionRequest{Kind: kind, Call: call, Reasons: verdict.Reasons}
	for _, rule := range verdict.Grants {
		request.Grants = append(request.Grants, rule.String())
	}
	return request
}

// A card shows a request that belongs to no waiting call. Editors attach each request to
// a tool call, so the card is a private call, which the model never sees.
type card struct {
	name    string
	display session.Display
	// allowed is the card's text after a yes. After a no, it shows the error.
	allowed string
}

// showCard keeps a card open while decide runs, and returns decide's error.
func (a *Asker) showCard(ctx context.Context, c card, decide func(context.Context, session.ToolCall) error) error {
	call := session.ToolCall{ID: calls.NewID(), Name: c.name, Input: "{}", Direct: true, Private: true, Display: c.display}
	decided := make(chan error, 1)
	run := func(life context.Context) {
		asking, stop := lifetime.Either(ctx, life)
		defer stop()
		err := decide(asking, call)
		_ = a.opts.Journal.Commit(c.result(call.ID, err)) // the turn's end reports a store that still fails
		decided <- err
	}
	a.opts.Journal.Update(func(tx *journal.Tx) {
		if a.opts.Go(tx, run) {
			tx.Record(call) // before run can ask, which needs this lock
		} else {
			decided <- fault.Of(context.Canceled, fault.ErrClosed)
		}
	})
	return <-decided
}

func (c card) result(id string, err error) session.ToolResult {
	switch {
	case err == nil:
		return calls.ResultEvent(id, tool.Text(c.allowed))
	case errors.Is(err, context.Canceled):
		return session.ToolResult{Call: id, State: session.Cancelled, Content: session.Plain("The request was withdrawn."), Stopped: true}
	}
	return calls.ResultEvent(id, calls.Failure(err))
}

// Cards are the names of the requests that belong to no call, as a hook sees them.
var Cards = []string{"trust", "connect", "keep"}
