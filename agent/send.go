package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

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
func (s *Session) Submit(ctx context.Context, m Message) (receipt Receipt, err error) {
	if !slices.ContainsFunc(m.Content, func(p session.Part) bool { return p.Type != session.TextPart || strings.TrimSpace(p.Text) != "" }) {
		return receipt, kindError{ErrInvalid, errors.New("the prompt is empty")}
	}
	s.catchUp()
	prompt, cmd := s.expand(ctx, m.Content)
	prompt.Origin = session.Origin{ID: "m" + strings.ToLower(rand.Text()[:12]), Key: m.Key}
	waitErr := s.await(ctx, func() bool {
		switch isCommand := cmd != nil; {
		case s.closing:
			err = ErrClosed
		case ctx.Err() != nil:
			err = ctx.Err()
		case s.state.Keys[m.Key] != "":
			receipt.ID, err = s.state.Keys[m.Key], s.log.Flush()
		case s.turn != nil && s.turn.ctx.Err() != nil:
			return false // a cancelled turn would take the prompt down with it
		case m.Steer && s.turn == nil:
			err = ErrNoTurn
		case s.exclusive != nil && (!isCommand || cmd.alone):
			return false
		case isCommand:
			receipt, err = s.startCommand(*cmd, prompt.Origin)
		case s.discovering:
			return false
		default:
			receipt, err = s.startPrompt(ctx, prompt)
		}
		return true
	})
	return receipt, errors.Join(waitErr, err)
}

// startPrompt needs s.mu.
func (s *Session) startPrompt(ctx context.Context, prompt session.Prompt) (Receipt, error) {
	// A prompt that cannot be tried is not logged: editors send it again.
	if err := s.checkSettings(); err != nil {
		return Receipt{}, err
	}
	// A file that waits for the user's trust may bring the model.
	if _, err := s.openModel(ctx); err != nil && len(s.sources.untrusted) == 0 {
		return Receipt{}, err
	}
	var err error
	joined := s.turn != nil
	if !joined {
		s.brake = brake{}
		s.turn = s.startTurn(func(t *Turn) (session.StopReason, error) {
			var failed error
			if s.locked(func() { failed = err }); failed != nil {
				return session.StopError, failed
			}
			return s.converseWithHooks(t)
		})
	}
	err = s.commit(prompt)
	return Receipt{ID: prompt.ID, Turn: s.turn, Joined: joined}, err
}
