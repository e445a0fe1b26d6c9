package agent

import (
	"context"
	"iter"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// Prompt is [Session.Send] for a program that wants the events as a sequence. It
// ends with the turn, and with an error if that failed. Leaving the loop early,
// or the end of ctx, cancels the turn. The loop's body may call the session.
func (s *Session) Prompt(ctx context.Context, text string) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		j, feed := s.engine.Journal, journal.NewFeed(false)
		j.Update(func(tx *journal.Tx) { tx.Subscribe(feed) })
		defer j.Update(func(tx *journal.Tx) { tx.Unsubscribe(feed) })
		turn, err := s.Send(ctx, session.Plain(text))
		if err != nil {
			yield(nil, err)
			return
		}
		defer turn.Cancel()
		defer context.AfterFunc(ctx, turn.Cancel)()
		for ended := false; !ended; {
			select {
			case <-feed.Ready():
			case <-turn.turn.Done():
				ended = true
			}
			for _, item := range feed.Take() {
				if !yield(item.Record.Event, nil) {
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
