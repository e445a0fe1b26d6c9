package agent

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/belay/belay/internal/panics"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Turn is belay's work on a prompt or a command.
type Turn struct {
	ctx    context.Context
	cancel context.CancelFunc
	calls  []string      // guarded by Session.mu
	usage  session.Usage // the same, until done is closed

	done   chan struct{}
	reason session.StopReason
	err    error
}

// Wait returns why the turn ended. With an error, that is [session.StopError].
func (t *Turn) Wait() (session.StopReason, error) {
	<-t.done
	return t.reason, t.err
}

// Usage waits for the turn's end, and returns the tokens of its requests, those
// of its subagents and summaries included.
func (t *Turn) Usage() session.Usage {
	<-t.done
	return t.usage
}

// count needs Session.mu.
func (t *Turn) count(u session.Usage) {
	if t == nil {
		return
	}
	t.usage.Input += u.Input
	t.usage.Output += u.Output
	t.usage.CacheRead += u.CacheRead
	t.usage.CacheWrite += u.CacheWrite
}

// Cancel ends the turn with its foreground calls.
func (t *Turn) Cancel() { t.cancel() }

// startTurn needs s.mu.
func (s *Session) startTurn(run func(*Turn) (session.StopReason, error)) *Turn {
	t := &Turn{done: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancel(s.life)
	s.turns[t] = true
	s.work.Go(func() {
		for ended := false; !ended; {
			reason, err := safely(func() (session.StopReason, error) { return run(t) })
			s.locked(func() { ended = s.endTurn(t, reason, err) })
		}
	})
	return t
}

// endTurn returns false if a prompt has joined the turn at the last moment. It needs s.mu.
func (s *Session) endTurn(t *Turn, reason session.StopReason, err error) bool {
	switch {
	case t.ctx.Err() != nil:
		reason, err = session.StopCancelled, nil
	case err != nil:
		reason = session.StopError
	case reason != session.StopSteps && reason != session.StopCancelled && t == s.turn && s.unread():
		return false
	}
	slog.Debug("turn ended", "session", s.id, "reason", reason, "error", err)
	defer close(t.done)
	defer t.cancel()
	delete(s.turns, t)
	if s.exclusive == t {
		s.exclusive = nil
	}
	s.wake()
	detached := errors.Is(context.Cause(t.ctx), tool.ErrDetached)
	var events []session.Event
	for _, id := range t.calls {
		if c := s.state.Call(id); c != nil && !c.Background && (!detached || c.Started.IsZero()) {
			events = append(events, s.abort(c, "its turn ended"))
		}
	}
	if t == s.turn {
		end := session.TurnEnd{Reason: reason, Detached: detached}
		if err != nil {
			end.Error = redact.String(err.Error())
		}
		s.turn, events = nil, append(events, end)
		// A refused prompt would have the next ones refused too. What tools did must stay known.
		if reason == session.StopRefusal && s.state.Prompted && len(t.calls) == 0 {
			events = append(events, session.Undo{})
		}
	}
	if s.stirred = true; s.ended.Err == nil {
		s.ended = Status{Stop: reason, Err: err}
	}
	if failed := s.commit(events...); failed != nil && err == nil {
		reason, err = session.StopError, failed
	}
	t.reason, t.err = reason, err
	return true
}

// Cancel ends the open turn and running commands, with their foreground calls.
// Background tasks run on.
func (s *Session) Cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for t := range s.turns {
		t.cancel()
	}
	for cancel := range s.expanding {
		(*cancel)()
	}
}

// endTurns is Cancel, and waits until it has taken effect.
func (s *Session) endTurns(ctx context.Context) {
	var turns []*Turn
	s.locked(func() { turns = slices.Collect(maps.Keys(s.turns)) })
	for _, t := range turns {
		t.cancel()
		select {
		case <-t.done:
		case <-ctx.Done():
		}
	}
}

// safely returns a panic of f as its error.
func safely[T any](f func() (T, error)) (v T, err error) {
	defer panics.Catch(func(bug error) { err = bug })
	return f()
}
