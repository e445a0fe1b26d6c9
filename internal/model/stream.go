package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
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

// A watchdog ends a stream that has stalled.
type watchdog struct {
	*time.Timer
	stall     time.Duration
	lastEvent time.Time
}

// maxSilentThought is how long a model may think while sending only keepalives.
const maxSilentThought = time.Hour

func (w *watchdog) alive() {
	w.lastEvent = time.Now()
	w.Reset(w.stall)
}

func (w *watchdog) keptAlive() {
	if time.Since(w.lastEvent) < maxSilentThought {
		w.Reset(w.stall)
	}
}

// ending allows a moment for the end of the body. A connection is reused only if that was read, but a
// server that holds it open must not delay the turn.
func (w *watchdog) ending() { w.Reset(50 * time.Millisecond) }

func (m *Model) stream(ctx context.Context, req Request, x *exchange, emit func(session.Event)) (Reply, error) {
	streaming, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Reading a long prompt takes a local model longer than any one token does.
	watch := &watchdog{stall: m.stall, lastEvent: time.Now()}
	watch.Timer = time.AfterFunc(3*m.stall, func() { cancel(temporary("the answer has stalled (the setting limits.stall)")) })
	defer watch.Stop()

	a := &answer{model: m, emit: emit, drafting: req.Drafting, alive: watch.alive, keptAlive: watch.keptAlive}
	err := m.ask(streaming, req, x, a, watch)
	a.finish()
	m.noteKeyOutcome(err)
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
func (m *Model) ask(ctx context.Context, req Request, x *exchange, a *answer, watch *watchdog) error {
	e := m.endpoint
	if req.has(useChat) && m.fallback != nil {
		e = m.fallback
	}
	req.Messages = m.shape(req)
	*x = exchange{extraBody: object{}, extraHeader: http.Header{}}
	m.addCacheKey(req, x)
	if e.dialect.amend != nil {
		x.amend = e.dialect.amend(m, req)
	}
	if e.dialect.decoder == nil {
		x.watched = &watchedBody{answer: a, ending: watch.ending}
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
				a.addPart(part)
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
	watch.ending()
	drain(x.accepted.Body)
	return nil
}

// unanswered returns why a request got no stream.
func (m *Model) unanswered(e *endpoint, x *exchange, err error) error {
	switch {
	case x.status != 0:
		return m.refusal(x.status, x.header, x.body)
	case x.err != nil:
		f := temporary("cannot reach %s: %v; check the network and the provider's baseUrl", x.host, x.err)
		if op, ok := errors.AsType[*net.OpError](x.err); ok && op.Op == "dial" {
			f.Kind = Unreachable
		}
		return f
	case e.dialect.signed:
		return fmt.Errorf("cannot sign the request: %w; log in to AWS, or set %s", err, m.provider.keySource)
	}
	return fmt.Errorf("cannot make the request: %w", err)
}
