package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/command"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/session"
)

// A Message is a prompt or a slash command.
type Message struct {
	Content []session.Part
	// Key makes a resend harmless: a session takes each key once.
	Key string
	// Steer makes the message fail with [ErrNoTurn] unless a turn is open.
	Steer bool
}

// A Receipt says what became of a message.
type Receipt struct {
	// ID is the message's name in the log.
	ID string
	// Turn works on the message. It is nil if the key had been taken before.
	Turn *Turn
	// Joined is set if that turn was open already.
	Joined bool
}

// Send stores a prompt and starts work on it. While a turn is open, the prompt
// joins that turn and reaches the model at its next step. A slash command of
// belay's own is answered without the model. ctx bounds only the sending: to
// stop the turn, call [Turn.Cancel].
func (s *Session) Send(ctx context.Context, content []session.Part) (*Turn, error) {
	receipt, err := s.Submit(ctx, Message{Content: content})
	if receipt.Turn != nil {
		return receipt.Turn, nil // it fails alike, once it has ended
	}
	return nil, err
}

// Submit is [Session.Send] with a receipt. Without an error, the message is on disk.
func (s *Session) Submit(ctx context.Context, m Message) (Receipt, error) {
	if !slices.ContainsFunc(m.Content, func(p session.Part) bool { return p.Type != session.TextPart || strings.TrimSpace(p.Text) != "" }) {
		return Receipt{}, fault.Invalid("the prompt is empty")
	}
	e := s.engine
	preparation := e.Turns.Prepare(ctx)
	message := prepare(preparation.Context, e, m.Content)
	message.Key, message.Steer, message.Preparation = m.Key, m.Steer, preparation
	admitted, err := e.Turns.Admit(ctx, message)
	receipt := Receipt{ID: admitted.ID, Joined: admitted.Joined}
	if admitted.Turn != nil {
		receipt.Turn = &Turn{admitted.Turn}
	}
	e.Front.Peek().CatchUp(ctx)
	return receipt, err
}

// prepare does all that can wait before a message is admitted.
func prepare(preparing context.Context, e *engine.Engine, content []session.Part) turns.Message {
	if e.Scope.Env.Stale() && e.Front.Peek() != nil { // a prompt can overtake the news of a save
		e.Scope.Reload()
	}
	m := command.Parse(preparing, e, content)
	if m.Command != nil {
		return m
	}
	if m.Unusable = e.Scope.Env.Current().Err; m.Unusable != nil {
		return m
	}
	// A file that waits for the user's trust may bring the model.
	if _, err := e.Conversation.Models.Open(preparing); preparing.Err() == nil && len(e.Scope.Untrusted()) == 0 {
		m.Unusable = err
	}
	return m
}

// A Turn is belay's work on a prompt or a command.
type Turn struct{ turn *turns.Turn }

// Wait returns why the turn ended. With an error, that is [session.StopError].
func (t *Turn) Wait() (session.StopReason, error) {
	result := t.turn.Wait()
	return result.Reason, result.Err
}

// Done is closed when the turn has ended. Its frontend may not have seen that yet.
func (t *Turn) Done() <-chan struct{} { return t.turn.Done() }

// Usage waits for the turn's end, and returns the tokens of its requests, those
// of its subagents and summaries included.
func (t *Turn) Usage() session.Usage { return t.turn.Wait().Usage }

// Cancel ends the turn with its foreground calls.
func (t *Turn) Cancel() { t.turn.Cancel() }
