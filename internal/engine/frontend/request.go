package frontend

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// ErrAnswered is the cause with which a request is withdrawn from a frontend, once another has answered it.
var ErrAnswered = errors.New("the request has been answered elsewhere")

// Permit asks for consent. It fails with [ErrCannotAsk] if no frontend can ask.
func (s *Slot) Permit(ctx context.Context, request session.PermissionRequest) (session.Decision, error) {
	p := poll[session.Decision]{slot: s, read: Reply.Decision}
	p.put = func(ctx context.Context, f Frontend) (session.Decision, error) {
		if f.Permit == nil {
			return session.Reject, ErrCannotAsk
		}
		return f.Permit(ctx, request)
	}
	return p.run(ctx, Pending{Reason: ForPermission, Call: request.Call, Request: &request})
}

// Ask puts a question. It fails with [ErrCannotAsk] if no frontend can ask.
func (s *Slot) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	p := poll[session.Answer]{slot: s}
	p.read = func(r Reply) (session.Answer, error) { return r.Answer(q) }
	p.put = func(ctx context.Context, f Frontend) (session.Answer, error) {
		if f.Ask == nil {
			return session.Answer{}, ErrCannotAsk
		}
		return f.Ask(ctx, q)
	}
	call := session.ToolCall{ID: q.Call}
	call.Title = q.Message
	return p.run(ctx, Pending{Reason: ForQuestion, Call: call, Question: &q})
}

// A poll puts one request to every frontend, also to those that come later, and takes the first answer.
// A frontend that fails to get one does not speak for the others.
type poll[T any] struct {
	slot *Slot
	put  func(context.Context, Frontend) (T, error)
	// read returns what a reply from outside any frontend means.
	read func(Reply) (T, error)

	// The journal's lock guards these. failures has each frontend that was asked, with nil until it fails.
	failures map[*Attachment]error
	decided  bool
	answer   T
	err      error

	local, remote sync.WaitGroup
}

// isAnswer reports whether a request has ended by the user's choice. A refusal is one too.
func isAnswer(err error) bool {
	_, refused := errors.AsType[session.Refusal](err)
	return err == nil || refused
}

func (p *poll[T]) run(ctx context.Context, pending Pending) (answer T, err error) {
	p.failures, pending.Answer = map[*Attachment]error{}, p.takeReply
	defer p.slot.Pending.Add(pending)()
	asking, withdraw := context.WithCancelCause(ctx)
	stopped := p.slot.journal.Await(ctx, func(tx *journal.Tx) bool {
		if !p.decided {
			p.askNewcomers(asking, tx)
			p.giveUpIfAllFailed(tx)
		}
		return p.decided
	})
	withdraw(ErrAnswered)
	p.awaitWithdrawals()
	p.slot.journal.Update(func(*journal.Tx) {
		if !p.decided {
			p.decided, p.err = true, stopped
		}
		answer, err = p.answer, p.err
	})
	return answer, err
}

// toAsk leaves out a script that has only joined the work, while a person is there to decide.
func (s *Slot) toAsk(tx *journal.Tx) []*Attachment {
	hasPerson := s.Any(tx, func(a *Attachment) bool { return !a.Unattended })
	return slices.DeleteFunc(slices.Clone(s.All(tx)), func(a *Attachment) bool {
		return hasPerson && a.Unattended && a != s.state.In(tx).starter
	})
}

func (p *poll[T]) askNewcomers(ctx context.Context, tx *journal.Tx) {
	for _, a := range p.slot.toAsk(tx) {
		if _, wasAsked := p.failures[a]; wasAsked {
			continue
		}
		p.failures[a] = nil
		group := &p.local
		if a.Remote {
			group = &p.remote
		}
		group.Go(func() { p.ask(ctx, a) })
	}
}

func (p *poll[T]) ask(ctx context.Context, a *Attachment) {
	ctx, stop := lifetime.Either(ctx, a.attached)
	defer stop()
	a.CatchUp(ctx) // the user sees the call before its request
	if ctx.Err() != nil {
		return
	}
	answer, err := fault.CallCatchingPanic(func() (T, error) { return p.put(ctx, a.Frontend) })
	p.slot.journal.Update(func(tx *journal.Tx) {
		switch {
		case isAnswer(err):
			if p.decide(tx, answer, err) && !a.Unattended {
				p.slot.noteUserAct(tx)
			}
		case ctx.Err() == nil:
			p.failures[a] = err
			tx.Wake()
		}
	})
}

// decide reports whether it is the first to.
func (p *poll[T]) decide(tx *journal.Tx, answer T, err error) bool {
	if p.decided {
		return false
	}
	p.decided, p.answer, p.err = true, answer, err
	tx.Wake()
	return true
}

// giveUpIfAllFailed does not wait for a frontend that has stopped reading. Without any other, the request stays open.
// A script's own work waits for no one.
func (p *poll[T]) giveUpIfAllFailed(tx *journal.Tx) {
	if starter := p.slot.state.In(tx).starter; p.failures[starter] != nil && starter.Unattended {
		p.decide(tx, *new(T), p.failures[starter])
		return
	}
	var failure error
	for _, a := range p.slot.toAsk(tx) {
		switch err := p.failures[a]; {
		case err == nil && !a.state.In(tx).isStalled:
			return
		case err != nil && (failure == nil || errors.Is(failure, ErrCannotAsk)):
			failure = err
		}
	}
	if failure != nil {
		p.decide(tx, *new(T), failure)
	}
}

func (p *poll[T]) takeReply(tx *journal.Tx, reply Reply) error {
	answer, err := p.read(reply)
	if !isAnswer(err) {
		return err
	}
	if !p.decide(tx, answer, err) {
		return ErrAnswered
	}
	p.slot.noteUserAct(tx)
	return nil
}

// withdrawWait is how long a host's clients get to take their buttons away, before the work goes on without that.
const withdrawWait = 20 * time.Millisecond

func (p *poll[T]) awaitWithdrawals() {
	p.local.Wait()
	done := make(chan struct{})
	go func() { // it ends with the slowest client's connection, at the latest
		p.remote.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(withdrawWait):
	}
}
