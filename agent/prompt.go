package agent

import (
	"context"
	"iter"
	"slices"

	"github.com/belay/belay/session"
)

// A listener gathers a session's events for a caller of Prompt. It is guarded by Session.mu.
type listener struct {
	events []session.Event
	more   chan struct{}
}

// Prompt is [Session.Send] for a program that wants the events as a sequence. It
// ends with the turn, and with an error if that failed. Leaving the loop early,
// or the end of ctx, cancels the turn. The loop's body may call the session.
func (s *Session) Prompt(ctx context.Context, text string) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		l := &listener{more: make(chan struct{}, 1)}
		s.locked(func() { s.listeners = append(s.listeners, l) })
		defer s.locked(func() { s.listeners = slices.DeleteFunc(s.listeners, func(other *listener) bool { return other == l }) })
		turn, err := s.Send(ctx, session.Plain(text))
		if err != nil {
			yield(nil, err)
			return
		}
		defer turn.cancel()
		defer context.AfterFunc(ctx, turn.cancel)()
		for ended := false; !ended; {
			select {
			case <-l.more:
			case <-turn.done:
				ended = true
			}
			var events []session.Event
			s.locked(func() { events, l.events = l.events, nil })
			for _, e := range events {
				if !yield(e, nil) {
					return
				}
			}
		}
		if _, err := turn.Wait(); err != nil {
			yield(nil, err)
		} else if err := ctx.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// hear needs Session.mu.
func (l *listener) hear(e session.Event) {
	l.events = append(l.events, e)
	select {
	case l.more <- struct{}{}:
	default:
	}
}
