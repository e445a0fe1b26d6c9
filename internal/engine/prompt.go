package engine

import (
	"context"
	"iter"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// Prompt sends a text, and returns the events until its turn ends. Package agent documents it.
func (s *Session) Prompt(ctx context.Context, text string) iter.Seq2[session.Event, error] {
	return func(yield func(session.Event, error) bool) {
		j, feed := s.engine.journal, journal.NewFeed(false)
		j.Update(func(tx *journal.Tx) { tx.Subscribe(feed) })
		defer j.Update(func(tx *journal.Tx) { tx.Unsubscribe(feed) })
		receipt, err := s.Send(ctx, Message{Content: session.Plain(text)})
		turn := receipt.Turn
		if turn == nil {
			yield(nil, err)
			return
		}
		defer turn.Cancel()
		defer context.AfterFunc(ctx, turn.Cancel)()
		for ended := false; !ended; {
			select {
			case <-feed.Ready():
			case <-turn.Done():
				ended = true
			}
			for _, item := range feed.Take() {
				if !yield(item.Record.Event, nil) {
					return
				}
			}
		}
		if err := turn.Wait().Err; err != nil {
			yield(nil, err)
		} else if err := ctx.Err(); err != nil {
			yield(nil, err)
		}
	}
}
