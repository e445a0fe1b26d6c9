package agent

import (
	"context"
	"iter"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/session"
)

// A Session is one conversation, open for writing. It is safe for concurrent use.
type Session engine.Session

func (s *Session) internal() *engine.Session { return (*engine.Session)(s) }

// ID returns the name under which the session is stored.
func (s *Session) ID() string { return s.internal().ID() }

// Send stores a prompt and starts work on it. While a turn is open, the prompt
// joins that turn and reaches the model at its next step. A slash command of
// belay's own is answered without the model. ctx bounds only the sending: to
// stop the turn, call [Turn.Cancel].
func (s *Session) Send(ctx context.Context, content []session.Part) (*Turn, error) {
	receipt, err := s.internal().Send(ctx, engine.Message{Content: content})
	if receipt.Turn == nil {
		return nil, err
	}
	return &Turn{receipt.Turn}, nil // it fails with err, if there is one
}

// Prompt is [Session.Send] for a program that wants the events as a sequence. It
// ends with the turn, and with an error if that failed. Leaving the loop early,
// or the end of ctx, cancels the turn. The loop's body may call the session.
func (s *Session) Prompt(ctx context.Context, text string) iter.Seq2[session.Event, error] {
	return s.internal().Prompt(ctx, text)
}

// Leave takes the frontend away and lets the work go on. Files are then read and
// written on disk, and a request for the user waits for the next frontend. The agent
// frees the session when it has no more to do; [Agent.Stop] ends that work.
// Leave does nothing if the session has been given another frontend.
// ctx bounds showing the frontend the rest.
func (s *Session) Leave(ctx context.Context) { s.internal().Leave(ctx) }

// Done is closed once the session has left this process.
func (s *Session) Done() <-chan struct{} { return s.internal().Done() }

// Cancel ends the open turn and running commands, with their foreground calls.
// Background tasks run on.
func (s *Session) Cancel() { s.internal().Cancel() }

// CancelCall ends one running call, in the background or not, and leaves the turn
// open. It does not wait until the call's server has been told.
func (s *Session) CancelCall(id string) error { return s.internal().CancelCall(id) }

// Commands returns the slash commands that the session understands.
func (s *Session) Commands() []session.SlashCommand { return s.internal().Commands() }

// Options returns the session's options as they stand.
func (s *Session) Options() []session.Option { return s.internal().Options() }

// SetOption changes an option, from the next request or call on. The model may
// be any "provider/model" of a known provider. While a project's file waits for
// the user's trust it may bring the provider, so the next turn judges the model.
func (s *Session) SetOption(ctx context.Context, id, value string) error {
	return s.internal().SetOption(ctx, id, value)
}

// AddServer gives the session another MCP server, until it is resumed with others.
// The server connects in the background, and the next turn waits for its tools.
func (s *Session) AddServer(added Server) error { return s.internal().AddServer(added.internal()) }

// RemoveServer takes away a server that was added, or given in [SessionOptions]. One
// with a running task stays until that has ended.
func (s *Session) RemoveServer(name string) error { return s.internal().RemoveServer(name) }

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
