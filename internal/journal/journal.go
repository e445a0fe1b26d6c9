// Package journal owns an open session's log, the folds over it, and the feeds of
// its subscribers.
//
// It holds the session's one lock. Whatever must change together with the folds is
// a [Guarded] value, which can be reached only with the [*Tx] of an update. Nothing
// that can wait is done in an update, except a commit.
package journal

import (
	"context"
	"slices"
	"sync"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

// A Journal is safe for concurrent use.
type Journal struct {
	log *store.Log

	mu sync.Mutex
	tx Tx
}

// Log returns the log, to flush it or to change what lists show of the session.
func (j *Journal) Log() *store.Log { return j.log }

// Update runs change under the lock. It must not keep tx, nor call the journal.
func (j *Journal) Update(change func(tx *Tx)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.tx)
	for _, after := range j.tx.afterUpdate {
		after(&j.tx)
	}
}

// Get is [Journal.Update] for a function with a result.
func Get[T any](j *Journal, get func(tx *Tx) T) (value T) {
	j.Update(func(tx *Tx) { value = get(tx) })
	return value
}

// Await runs ready as an update, again after each change, until it returns true.
func (j *Journal) Await(ctx context.Context, ready func(tx *Tx) bool) error {
	for {
		var changed chan struct{}
		j.Update(func(tx *Tx) {
			if !ready(tx) {
				changed = tx.changed
			}
		})
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Record is [Tx.Record] in an update of its own.
func (j *Journal) Record(events ...session.Event) {
	j.Update(func(tx *Tx) { tx.Record(events...) })
}

// Commit is [Tx.Commit] in an update of its own.
func (j *Journal) Commit(events ...session.Event) error {
	return Get(j, func(tx *Tx) error { return tx.Commit(events...) })
}

// Stream is Record for a source that can wait, such as a model's reply. It waits
// for the disk and the paced feeds if they have fallen behind, which bounds what they hold.
func (j *Journal) Stream(ctx context.Context, event session.Event) {
	var behind []*Feed
	j.Update(func(tx *Tx) {
		tx.Record(event)
		for _, f := range tx.feeds {
			if f.paced && f.behind() {
				behind = append(behind, f)
			}
		}
	})
	j.log.CatchUp()
	for _, f := range behind {
		f.CatchUp(ctx)
	}
}

// Warn tells the user of something.
func (j *Journal) Warn(text string) { j.Update(func(tx *Tx) { tx.Warn(text) }) }

// WarnOnce is Warn for a text that this journal has not given yet.
func (j *Journal) WarnOnce(text string) {
	j.Update(func(tx *Tx) {
		if !slices.Contains(tx.warned, text) {
			tx.warned = append(tx.warned, text)
			tx.Warn(text)
		}
	})
}

// A Guarded value changes under a journal's lock. The zero value holds T's.
type Guarded[T any] struct{ value T }

// In returns the value, for as long as the update lasts.
func (g *Guarded[T]) In(*Tx) *T { return &g.value }
