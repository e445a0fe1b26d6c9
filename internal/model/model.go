// Package model talks to language models: it finds the provider for a name, writes the request in that
// provider's format, and turns the reply into events.
//
// fantasy writes and sends each request, and reads Anthropic's and Bedrock's replies. The others are read
// here; each dialect says why.
//
// A thought is a block of the model's reasoning. Its seal is the signature or encrypted form that the
// provider needs in order to accept the thought back.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// A Request is all that the model reads in one step.
type Request struct {
	System   string
	Messages []fold.Message
	Tools    []Tool
	// MaxTokens, if set, bounds the reply more tightly than the model does.
	MaxTokens int64
	// Effort is one of the model's levels of reasoning. Any other value means its default.
	Effort string
	// Size estimates the request, in tokens.
	Size int64
	// Cached estimates how many of those the provider's cache holds.
	Cached int64
	// Stalls counts the earlier tries of this request that have stalled.
	Stalls int
	// Session is the session's ID. A provider gets a hash of it, if that helps its cache.
	Session string
	// Repairs are the rules that the provider's earlier refusals have made necessary.
	Repairs []string
	// Drafting, if set, gets the reply's calls so far whenever the stream waits for more. Each attempt starts
	// with none. It must not keep the inputs.
	Drafting func([]Draft)
	// Stable are prefixes that the cache should hold by themselves, since the messages after them may change.
	// Each is given as the number of replies in it.
	Stable []int
	// Final is set if no later request will extend this one.
	Final bool
	// Unwatched is set if no person watches the session. A plan then needs consent to background use.
	Unwatched bool

	// token is the plan's.
	token      string
	keepsAlive bool
	// continuation is the token with which Gemini is asked for the rest of a reply.
	continuation string
}

// A Draft is a call that the model may still be writing.
type Draft struct {
	Name  string
	Input []byte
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
	// Text is all the text that was emitted.
	Text string
	// CutCall names the tool whose call the token limit or a failure has truncated, if any.
	CutCall string
	// Calls have the provider's id, maybe empty, and the arguments as written,
	// maybe invalid. There are none unless Stop is [session.StopDone].
	Calls []fold.Call
	Stop  session.StopReason
	Usage session.Usage
	// Reread is the input of the requests that have continued the reply. It is billed, but is not part of the context.
	Reread session.Usage
	// Cost is that of Usage and Reread, in US dollars.
	Cost float64
	// Sent is when the request was made.
	Sent time.Time
}

// A Model is one model of one provider. It is safe for concurrent use.
type Model struct {
	provider provider
	id       string
	facts    Facts
	affinity affinity
	stall    time.Duration
	endpoint *endpoint
	// fallback is Chat Completions, for a server that may lack Responses.
	fallback     *endpoint
	images       imageFitter
	schemas      schemas
	schemaChecks sync.Map // the results of CheckSchema, by schema
	// window is corrected by the provider's refusals.
	window atomic.Int64
	// loadedWindow is the context with which Ollama was last seen to run the model, or zero.
	loadedWindow atomic.Int64
	// holdsCallsBack is set once the server has been seen to stay silent while the model writes a call.
	holdsCallsBack atomic.Bool
}

// Open prepares the model that ref names as "provider/model". It sends nothing.
func Open(ctx context.Context, s config.Settings, ref string) (*Model, error) {
	p, id, err := lookup(s, ref)
	if err == nil {
		err = p.unlock(ctx, s.Secrets)
	}
	if err != nil {
		return nil, err
	}
	m := &Model{provider: p, id: id, facts: p.facts(id), affinity: p.affinity(id), stall: cmp.Or(s.Limits.Stall, math.MaxInt64/(2*callPatience))}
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

// LeaveOutImages drops images from this model's requests from now on, and reports whether that changes
// req.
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

// Stream sends one request. It calls emit with each [session.Text], [session.Reasoning] and
// [session.Mark], in order and on the calling goroutine. Its error is ctx's, or a [*Failure]. With an
// error, the reply still has the usage so far, which is partly an estimate.
func (m *Model) Stream(ctx context.Context, req Request, emit func(session.Event)) (Reply, error) {
	var x exchange
	start := time.Now()
	reply, err := m.stream(ctx, req, &x, emit)
	reply.Sent = start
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

// outcome names a failure's kind for the log. It leaves out the message, which may quote the request.
func outcome(reply Reply, err error) string {
	if f, ok := errors.AsType[*Failure](err); ok {
		return [...]string{Final: "final failure", Temporary: "passing failure", Unreachable: "unreachable", Overflow: "overflow", BadImage: "bad image", PlanLimit: "plan limit"}[f.Kind]
	}
	if err != nil {
		return "cancelled"
	}
	return string(reply.Stop)
}
