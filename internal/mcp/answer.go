package mcp

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// Each question is stored and opens a dialog, so these limits keep a call from flooding the user.
const (
	maxAsking   = 32
	maxQuestion = 1 << 20
)

// Answer implements [task.Peer] and [callReceiver].
func (c *call) Answer(ctx context.Context, key string, r task.Request) (json.RawMessage, error) {
	defer c.asking.Add(-1)
	if c.asking.Add(1) > maxAsking {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, "belay takes at most %d requests of one call at a time", maxAsking)
	}
	c.timeout.pause()
	defer c.timeout.resume()
	ctx, cancel := lifetime.Either(ctx, c.ctx)
	defer cancel()
	switch r.Method {
	case "elicitation/create":
		return c.elicit(ctx, key, r)
	case "sampling/createMessage":
		return c.sample(ctx, r.Params)
	case "roots/list":
		return c.client.opts.roots()
	}
	return nil, notOffered(r.Method)
}

// isWebURL reports whether an address is an http or https URL with no hidden characters. An editor hands
// other schemes to whichever program claims them.
func isWebURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && redact.Visible(address) == address
}

func (c *call) elicit(ctx context.Context, key string, r task.Request) (json.RawMessage, error) {
	if len(r.Params) > maxQuestion {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "the question is longer than the limit of %d MiB", maxQuestion>>20)
	}
	p, err := jsonrpc.DecodeParams[struct {
		Message string          `json:"message"`
		Schema  json.RawMessage `json:"requestedSchema"`
		URL     string          `json:"url"`
	}](r.Params)
	if err != nil {
		return nil, err
	}
	if p.URL != "" && !isWebURL(p.URL) {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "belay sends the user to only http and https addresses")
	}
	answer, err := c.toolCall.Ask(ctx, session.Question{Key: key, Message: p.Message, Schema: p.Schema, URL: p.URL})
	if err != nil {
		return nil, err
	}
	if answer.Verdict == session.Accepted && p.URL == "" {
		answer.Content = form.Parse(p.Schema).WithDefaults(answer.Content)
	}
	return json.Marshal(struct {
		Action  session.Verdict `json:"action"`
		Content json.RawMessage `json:"content,omitempty"`
	}{answer.Verdict, answer.Content})
}
