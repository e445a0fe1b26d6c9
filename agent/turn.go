package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Turn is belay's work on a prompt or a command.
type Turn struct {
	ctx    context.Context
	cancel context.CancelFunc
	calls  []string // guarded by Session.mu

	done   chan struct{}
	reason session.StopReason
	err    error
}

// Wait returns why the turn ended. With an error, that is [session.StopError].
func (t *Turn) Wait() (session.StopReason, error) {
	<-t.done
	return t.reason, t.err
}

// Send stores a prompt and starts work on it. While a turn is open, the prompt
// joins that turn and reaches the model at its next step. A slash command of
// belay's own is answered without the model. ctx bounds only the sending: to
// stop the turn, call [Session.Cancel].
func (s *Session) Send(ctx context.Context, content []session.Part) (*Turn, error) {
	if !slices.ContainsFunc(content, func(p session.Part) bool { return p.Type != session.TextPart || strings.TrimSpace(p.Text) != "" }) {
		return nil, kindError{ErrInvalid, errors.New("the prompt is empty")}
	}
	var (
		turn *Turn
		err  error
	)
	s.catchUp()
	prompt, cmd := s.expand(ctx, content)
	waitErr := s.await(ctx, func() bool {
		switch isCommand := cmd != nil; {
		case s.closing:
			err = ErrClosed
		case s.turn != nil && s.turn.ctx.Err() != nil:
			return false // a cancelled turn would take the prompt down with it
		case s.exclusive != nil && (!isCommand || cmd.alone):
			return false
		case isCommand:
			turn = s.startCommand(*cmd)
		case s.discovering:
			return false
		default:
			turn, err = s.startPrompt(ctx, prompt)
		}
		return true
	})
	return turn, errors.Join(waitErr, err)
}

// startPrompt needs s.mu.
func (s *Session) startPrompt(ctx context.Context, prompt session.Prompt) (*Turn, error) {
	// A prompt that cannot be tried is not logged: editors send it again.
	if err := s.checkSettings(); err != nil {
		return nil, err
	}
	// A file that waits for the user's trust may bring the model.
	if _, err := s.openModel(ctx); err != nil && len(s.sources.untrusted) == 0 {
		return nil, err
	}
	err := s.commit(prompt)
	if s.turn == nil {
		s.turn = s.startTurn(func(t *Turn) (session.StopReason, error) {
			if err != nil {
				return session.StopError, err
			}
			return s.converseWithHooks(t)
		})
	}
	return s.turn, nil
}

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
	case reason == session.StopDone && t == s.turn && s.state.Unread:
		return false
	}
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
		end := session.TurnEnd{Reason: reason}
		if err != nil {
			end.Error = redact.String(err.Error())
		}
		s.turn, events = nil, append(events, end)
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

// safely turns a panic into an error, so that it ends one turn or call and not
// the process with all its sessions.
func safely[T any](f func() (T, error)) (v T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("belay has a bug (its log has the stack): %v", cause)
		}
	}()
	return f()
}
