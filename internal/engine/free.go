package engine

import (
	"context"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
)

// Pin keeps [Engine.FreeWhenDone] from freeing the session until unpin is called. It
// reports false if the session is on its way out already.
func (e *Engine) Pin() (unpin func(), ok bool) {
	count := func(tx *journal.Tx, n int) bool {
		*e.pins.In(tx) += n
		tx.Wake()
		return !e.Turns.Closed(tx)
	}
	ok = journal.Get(e.Journal, func(tx *journal.Tx) bool { return count(tx, 1) })
	return func() { e.Journal.Update(func(tx *journal.Tx) { count(tx, -1) }) }, ok
}

// NeedsProcess reports whether a call would end with this process.
func NeedsProcess(tx *journal.Tx) bool {
	return tx.State.HasCall(func(c *fold.OpenCall) bool { return !c.Handle.Portable })
}

// storeRetry is how often a session without a frontend tries to write its last events.
const storeRetry = time.Second

// FreeWhenDone frees a session that has lost its frontend once nothing needs it and
// all is on disk, unless it gets another frontend first.
func (e *Engine) FreeWhenDone(life context.Context) {
	for {
		var unstored error
		_ = e.Journal.Await(life, func(tx *journal.Tx) bool {
			if e.Front.Current(tx) != nil || e.Turns.Closed(tx) {
				return true
			}
			if NeedsProcess(tx) || e.Turns.AtWork(tx) || !e.hooks.noneRunning(tx) || *e.pins.In(tx) > 0 {
				return false
			}
			if unstored = tx.Commit(); unstored == nil && e.Turns.Close(tx) {
				go e.ShutDown(context.Background()) //nolint:errcheck // all is on disk, and Detach waits for it
			}
			return true
		})
		if unstored == nil {
			return
		}
		select {
		case <-time.After(storeRetry):
		case <-life.Done():
			return
		}
	}
}
