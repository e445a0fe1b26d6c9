// Package model owns the conversation with a language model: which provider a
// name stands for, the request in that provider's form, and the reply as events.
//
// fantasy writes and sends each request. The reply's stream is read here,
// because the SDKs' cost for a delta grows with the answer, and because they
// can take a stream that was cut for one that ended.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"charm.land/fantasy"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/session"
)

// A Request is all that the model reads in one step.
type Request struct {
	System   string
	Messages []fold.Message
	Tools    []Tool
	// MaxTokens, if set, bounds the reply more tightly than the model does.
	MaxTokens int64
	// Effort is one of the model's levels of reasoning. Any other is its usual one.
	Effort string
	// Size estimates the request, in tokens.
	Size int64
	// Repairs are the rules that the provider's refusals have called for.
	Repairs []string
}

// A Tool is offered to the model. Schema describes its arguments.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Tokens estimates what the tool's definition takes of the context.
func (t Tool) Tokens() int64 { return int64(len(t.Name)+len(t.Description)+len(t.Schema))/4 + 10 }

// A Reply is a whole answer.
type Reply struct {
	// Text is all that was emitted as such.
	Text string
	// CutCall names the tool whose call the token limit has cut, if it has.
	CutCall string
	// Calls have the provider's id, maybe empty, and the arguments as written,
	// maybe invalid. There are none unless Stop is [session.StopDone].
	Calls []fold.Call
	Stop  session.StopReason
	Usage session.Usage
	// Cost is in US dollars.
	Cost float64
}

// A Model is one model of one provider. It is safe for concurrent use.
type Model struct {
	provider provider
	id       string
	facts    Facts
	stall    time.Duration
	endpoint *endpoint
	// fallback is Chat Completions, for a server that may lack Responses.
	fallback *endpoint
	images   imageFitter
	schemas  schemas
	verdicts sync.Map // of Takes, by schema
	// window is corrected by the provider's refusals.
	window atomic.Int64
}

// An endpoint is a provider's API in one dialect.
type endpoint struct {
	dialect   dialect
	transport *transport
	language  fantasy.LanguageModel
}

func openEndpoint(ctx context.Context, p provider, id, api string) (*endpoint, error) {
	e := &endpoint{dialect: dialectOf(p, api)}
	e.transport = newTransport(p, e.dialect)
	sdk, err := e.dialect.provider(p.BaseURL, e.transport.client())
	if err == nil {
		e.language, err = sdk.LanguageModel(ctx, id)
	}
	return e, err
}

// Open prepares the model that ref names as "provider/model". It sends nothing.
func Open(ctx context.Context, s config.Settings, ref string) (*Model, error) {
	p, id, err := lookup(s, ref)
	if err == nil {
		err = p.unlock(s.Secrets)
	}
	if err != nil {
		return nil, err
	}
	m := &Model{provider: p, id: id, facts: p.facts(id), stall: cmp.Or(s.Limits.Stall, math.MaxInt64/4)}
	m.window.Store(m.facts.Window)
	m.images.blind.Store(!m.facts.Images)
	m.endpoint, err = openEndpoint(ctx, p, id, p.API)
	if err == nil && p.API == "" && (p.Type == config.OpenAI || p.Type == config.Azure) && p.BaseURL != p.kind.url {
		m.fallback, err = openEndpoint(ctx, p, id, config.ChatAPI)
	}
	if err != nil {
		return nil, m.failure(err)
	}
	return m, nil
}

// Ref returns "provider/model".
func (m *Model) Ref() string { return m.provider.name + "/" + m.id }

// Window returns the size of the model's context, in tokens.
func (m *Model) Window() int64 { return m.window.Load() }

// Overflowed corrects the window after a request of this estimated size was too
// large. If the provider names a larger window, the estimate was what was wrong.
func (m *Model) Overflowed(f *Failure, estimate int64) {
	if f.inBytes {
		return // which says nothing of the window
	}
	// Without a floor, one small request that a proxy refused would have the
	// session compact at every step from then on.
	window := max(estimate*3/4, cmp.Or(f.Window/2, 8192))
	if f.Window > 0 && f.Window <= estimate {
		window = f.Window
	}
	m.window.Store(max(min(window, m.Window()), 256))
}

// LeaveOutImages reports whether that changes the request.
func (m *Model) LeaveOutImages(req Request) bool {
	return newestImage.pick(req.Messages) != nil && !m.images.blind.Swap(true)
}

// Close frees the idle connections.
func (m *Model) Close() {
	m.endpoint.transport.base.CloseIdleConnections()
	if m.fallback != nil {
		m.fallback.transport.base.CloseIdleConnections()
	}
}

// Stream asks the model once. It calls emit with each [session.Text], [session.Reasoning]
// and [session.Mark], in order and on the calling goroutine. Its error is
// ctx's, or a [*Failure]; beside it is what the provider had counted by then.
func (m *Model) Stream(ctx context.Context, req Request, emit func(session.Event)) (Reply, error) {
	var x exchange
	start := time.Now()
	reply, err := m.stream(ctx, req, &x, emit)
	if slog.Default().Enabled(ctx, slog.LevelDebug) {
		status := x.status
		if x.accepted != nil {
			status = x.accepted.StatusCode
		}
		slog.Debug("model request", "model", m.Ref(), "messages", len(req.Messages), "tools", len(req.Tools), "estimatedTokens", req.Size,
			"status", status, "outcome", outcome(reply, err), "inputTokens", reply.Usage.Prompt(), "outputTokens", reply.Usage.Output,
			"calls", len(reply.Calls), "ms", time.Since(start).Milliseconds())
	}
	return reply, err
}

// outcome gives a failure's kind and not its words, which may quote the request.
func outcome(reply Reply, err error) string {
	if f, ok := errors.AsType[*Failure](err); ok {
		return [...]string{Final: "final failure", Passing: "passing failure", Unreachable: "unreachable", Overflow: "overflow", BadImage: "bad image"}[f.Kind]
	}
	if err != nil {
		return "cancelled"
	}
	return string(reply.Stop)
}

// maxSilentThought is how long keepalives alone keep a thought from counting as a stall.
const maxSilentThought = time.Hour

func (m *Model) stream(ctx context.Context, req Request, x *exchange, emit func(session.Event)) (Reply, error) {
	streaming, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Reading a long prompt takes a local model longer than any one token does.
	watchdog := time.AfterFunc(3*m.stall, func() { cancel(passing("the answer has stalled (the setting limits.stall)")) })
	defer watchdog.Stop()
	lastWord := time.Now()
	a := &answer{model: m, emit: emit}
	a.alive = func() {
		lastWord = time.Now()
		watchdog.Reset(m.stall)
	}
	a.waits = func() {
		if time.Since(lastWord) < maxSilentThought {
			watchdog.Reset(m.stall)
		}
	}

	e := m.endpoint
	if req.has(useChat) && m.fallback != nil {
		e = m.fallback
	}
	req.Messages = m.shape(req)
	resp, err := m.send(streaming, e, req, x)
	if err == nil {
		defer resp.Body.Close()
		err = a.read(events(resp), e.dialect.decoder())
	}
	spent := Reply{Usage: a.usage, Cost: cmp.Or(a.cost, m.facts.cost(a.usage))}
	switch f, failed := errors.AsType[*Failure](err); {
	case err != nil && ctx.Err() != nil:
		return spent, ctx.Err()
	case failed && f.filtered:
		spent.Stop = session.StopRefusal
		return spent, nil
	case err != nil:
		return spent, m.failure(cmp.Or(context.Cause(streaming), err))
	}
	// A connection is used again only if its body was read to the end, and a
	// server that holds it open must not hold up the turn.
	watchdog.Reset(50 * time.Millisecond)
	drain(resp.Body)
	reply := a.reply()
	reply.Cost = spent.Cost
	return reply, nil
}

// send has fantasy make the request, and returns a successful response unread.
func (m *Model) send(ctx context.Context, e *endpoint, req Request, x *exchange) (*http.Response, error) {
	if e.dialect.amend != nil {
		x.amend = e.dialect.amend(m, req)
	}
	parts, err := e.language.Stream(context.WithValue(ctx, exchangeKey{}, x), m.call(e.dialect, req))
	if err == nil {
		for part := range parts {
			if part.Error != nil {
				err = part.Error
			}
		}
	}
	switch {
	case x.accepted != nil:
		return x.accepted, nil // err is about the empty body that the SDK got
	case x.status != 0:
		return nil, m.refusal(x.status, x.header, x.body)
	case x.err != nil:
		f := passing("cannot reach %s: %v; check the network and the provider's baseUrl", x.host, x.err)
		if op, ok := errors.AsType[*net.OpError](x.err); ok && op.Op == "dial" {
			f.Kind = Unreachable
		}
		return nil, f
	case e.dialect.signed:
		return nil, fmt.Errorf("cannot sign the request: %w; log in to AWS, or set %s", err, m.provider.keySource)
	}
	return nil, fmt.Errorf("cannot make the request: %w", err)
}
