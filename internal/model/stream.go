package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"charm.land/fantasy"

	"github.com/belay/belay/session"
)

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

// A watchdog ends a stream that stands still.
type watchdog struct {
	*time.Timer
	stall    time.Duration
	lastWord time.Time
}

// maxSilentThought is how long keepalives alone keep a thought from counting as a stall.
const maxSilentThought = time.Hour

func (w *watchdog) alive() {
	w.lastWord = time.Now()
	w.Reset(w.stall)
}

func (w *watchdog) waits() {
	if time.Since(w.lastWord) < maxSilentThought {
		w.Reset(w.stall)
	}
}

// ending allows a moment for the end of the body. A connection is used again only
// if that was read, and a server that holds it open must not hold up the turn.
func (w *watchdog) ending() { w.Reset(50 * time.Millisecond) }

func (m *Model) stream(ctx context.Context, req Request, x *exchange, emit func(session.Event)) (Reply, error) {
	streaming, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Reading a long prompt takes a local model longer than any one token does.
	dog := &watchdog{stall: m.stall, lastWord: time.Now()}
	dog.Timer = time.AfterFunc(3*m.stall, func() { cancel(passing("the answer has stalled (the setting limits.stall)")) })
	defer dog.Stop()

	a := &answer{model: m, emit: emit, alive: dog.alive, waits: dog.waits}
	err := m.ask(streaming, req, x, a, dog)
	a.finish()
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
	reply := a.reply()
	reply.Cost = spent.Cost
	return reply, nil
}

// ask has fantasy make the request, and fills a with the reply.
func (m *Model) ask(ctx context.Context, req Request, x *exchange, a *answer, dog *watchdog) error {
	e := m.endpoint
	if req.has(useChat) && m.fallback != nil {
		e = m.fallback
	}
	req.Messages = m.shape(req)
	if e.dialect.amend != nil {
		x.amend = e.dialect.amend(m, req)
	}
	if e.dialect.decoder == nil {
		x.watched = &watchedBody{answer: a, ending: dog.ending}
	}
	call := m.call(e.dialect, req)
	if !e.dialect.signed { // a signature covers the body as the SDK made it
		x.bulk = takeBulk(call.Prompt)
	}
	parts, err := e.language.Stream(context.WithValue(ctx, exchangeKey{}, x), call)
	if err == nil {
		for part := range parts {
			if part.Error != nil {
				err = part.Error
			} else if x.watched != nil {
				a.take(part)
			}
		}
	}
	if x.accepted == nil {
		return m.unanswered(e, x, err)
	}
	defer x.accepted.Body.Close()
	if x.watched != nil {
		if err == nil {
			return nil
		}
		a.usage = x.watched.usage()
		return x.watched.explain(err)
	}
	// The SDK got an empty body, so err says nothing.
	if err := a.read(x.accepted.Body, e.dialect.decoder()); err != nil {
		return err
	}
	dog.ending()
	drain(x.accepted.Body)
	return nil
}

// unanswered says why a request brought no stream.
func (m *Model) unanswered(e *endpoint, x *exchange, err error) error {
	switch {
	case x.status != 0:
		return m.refusal(x.status, x.header, x.body)
	case x.err != nil:
		f := passing("cannot reach %s: %v; check the network and the provider's baseUrl", x.host, x.err)
		if op, ok := errors.AsType[*net.OpError](x.err); ok && op.Op == "dial" {
			f.Kind = Unreachable
		}
		return f
	case e.dialect.signed:
		return fmt.Errorf("cannot sign the request: %w; log in to AWS, or set %s", err, m.provider.keySource)
	}
	return fmt.Errorf("cannot make the request: %w", err)
}
