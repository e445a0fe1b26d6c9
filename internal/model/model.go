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
	"fmt"
	"net/http"
	"sync"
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
}

// A Tool is offered to the model. Schema describes its arguments.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Tokens estimates what the tool's definition takes of the context.
func (t Tool) Tokens() int64 { return int64(len(t.Name)+len(t.Description)+len(t.Schema))/4 + 10 }

// A Reply is what remains of an answer once its text has been emitted.
type Reply struct {
	// Calls have the provider's id, maybe empty, and the arguments as written,
	// maybe invalid. There are none unless Stop is [session.StopDone].
	Calls []fold.Call
	Stop  session.StopReason
	Usage session.Usage
}

// A Model is one model of one provider. It is safe for concurrent use.
type Model struct {
	provider  provider
	id        string
	dialect   dialect
	transport *transport
	language  fantasy.LanguageModel
	schemas   schemas
	verdicts  sync.Map // of Takes, by schema
}

// Open prepares the model that ref names as "provider/model". It sends nothing.
func Open(ctx context.Context, s config.Settings, ref string) (*Model, error) {
	p, id, err := lookup(s, ref)
	if err != nil {
		return nil, err
	}
	m := &Model{provider: p, id: id, dialect: dialectOf(p.Type, id)}
	m.transport = newTransport(p, m.dialect)
	sdk, err := m.dialect.provider(p.BaseURL, m.transport.client())
	if err == nil {
		m.language, err = sdk.LanguageModel(ctx, id)
	}
	if err != nil {
		return nil, m.failure(err.Error(), err)
	}
	return m, nil
}

// Window returns the size of the model's context, in tokens.
func (m *Model) Window() int64 { return cmp.Or(m.provider.Models[m.id].ContextWindow, 128_000) }

// Close frees the idle connections.
func (m *Model) Close() { m.transport.base.CloseIdleConnections() }

// Stream asks the model once. It calls emit with each [session.Text] and
// [session.Reasoning], in order and on the calling goroutine.
func (m *Model) Stream(ctx context.Context, req Request, emit func(session.Event)) (Reply, error) {
	reply, err := m.stream(ctx, req, emit)
	if err != nil && ctx.Err() != nil {
		return Reply{}, ctx.Err()
	}
	return reply, err
}

func (m *Model) stream(ctx context.Context, req Request, emit func(session.Event)) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	resp, err := m.send(ctx, m.call(req))
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()

	a := &answer{emit: emit}
	if err := a.read(resp.Body, m.dialect.decoder()); err != nil {
		return Reply{}, m.failure(err.Error(), err)
	}
	// A connection is used again only if its body was read to the end, and a
	// server that holds it open must not hold up the turn.
	defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
	drain(resp.Body)
	return a.reply(), nil
}

// send has fantasy make the request, and returns a successful response unread.
func (m *Model) send(ctx context.Context, call fantasy.Call) (*http.Response, error) {
	var x exchange
	parts, err := m.language.Stream(context.WithValue(ctx, exchangeKey{}, &x), call)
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
		return nil, m.failure(m.refusal(x.status, x.body), err)
	case x.err != nil:
		return nil, m.failure(fmt.Sprintf("cannot reach %s: %v; check the network and the provider's baseUrl", m.provider.BaseURL, x.err), err)
	}
	return nil, m.failure(fmt.Sprint("cannot make the request: ", err), err)
}
