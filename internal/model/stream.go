package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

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

// maxContinuations bounds the requests for one reply. After them it counts as cut off by the token limit.
const maxContinuations = 16

// stream makes one request, and another for as long as the provider asks to be continued.
func (m *Model) stream(ctx context.Context, req Request, x *exchange, emit func(session.Event)) (Reply, error) {
	a := &answer{model: m, emit: emit, drafting: req.Drafting}
	var (
		spent Reply
		err   error
	)
	ask := m.askWatched
	if m.provider.plan != nil {
		ask = m.askPlan
	}
	for n := 0; ; n++ {
		err = ask(ctx, req, x, a)
		usage := a.usage
		if err != nil {
			usage = a.usageSoFar(req)
		}
		spent.Cost += cmp.Or(a.cost, m.facts.cost(usage)+m.facts.hourSurcharge(usage, a.hourWrites))
		if n == 0 {
			spent.Usage = usage
		} else {
			spent.Usage.Output, usage.Output = spent.Usage.Output+usage.Output, 0
			spent.Reread = spent.Reread.Plus(usage)
		}
		if err != nil || !a.continues || a.continuation == req.continuation || n == maxContinuations {
			break
		}
		req.continuation = a.continuation
		a.continueWithNextRequest()
	}
	a.finish()
	m.noteKeyOutcome(err)
	switch f, failed := errors.AsType[*Failure](err); {
	case err != nil && ctx.Err() != nil:
		return spent, ctx.Err()
	case failed && f.filtered:
		spent.Stop = session.StopRefusal
		return spent, nil
	case err != nil:
		failure := m.failure(err)
		hasWorked := a.written > 0 || a.reasoningOpen || req.continuation != ""
		failure.Billed = hasWorked || spent.Usage.Prompt() > 0 && !failure.reported
		if a.isInCall() {
			spent.CutCall = a.lastCallName()
		}
		return spent, failure
	}
	m.learnPatience(req, a)
	reply := a.reply()
	reply.Usage, reply.Reread, reply.Cost = spent.Usage, spent.Reread, spent.Cost
	return reply, nil
}

var errStalled = &Failure{Kind: Temporary, Stalled: true, message: "the answer has stalled (the setting limits.stall)"}

// askWatched is ask, ended by a stall.
func (m *Model) askWatched(ctx context.Context, req Request, x *exchange, a *answer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a.watch = m.watch(req, a, func() { cancel(errStalled) })
	defer a.watch.stop()
	if err := m.ask(ctx, req, x, a); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// ask has fantasy make the request, and fills a with the reply.
func (m *Model) ask(ctx context.Context, req Request, x *exchange, a *answer) error {
	e := m.endpoint
	if req.has(useChat) && m.fallback != nil {
		e = m.fallback
	}
	req.Messages = m.shape(req)
	*x = exchange{extraBody: object{}, extraHeader: http.Header{}}
	m.addCacheKey(req, x)
	if req.token != "" {
		x.extraHeader.Set("Authorization", "Bearer "+req.token)
	}
	if req.continuation != "" {
		x.extraBody.set("continuationToken", req.continuation)
	}
	if e.dialect.amend != nil {
		x.amend = e.dialect.amend(m, req)
	}
	if e.dialect.decoder == nil {
		x.watched = &watchedBody{answer: a}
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
	if err := m.learnWindow(ctx, e.transport, req); err != nil {
		return err
	}
	if x.watched != nil {
		start := x.watched.startUsage()
		a.hourWrites = start.CacheWrites.Hour
		if err == nil {
			return nil
		}
		a.usage = session.Usage{Input: start.Input, Output: start.Output, CacheRead: start.CacheRead, CacheWrite: start.CacheWrite}
		return x.watched.explain(err)
	}
	// The SDK got an empty body, so err says nothing.
	if err := a.read(x.accepted.Body, e.dialect.decoder()); err != nil {
		return err
	}
	a.watch.ending()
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
