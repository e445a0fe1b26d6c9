package engine

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/tools/coding"
)

// CancelAll cancels every call, and stops what ended commands have left running. It
// returns how many of both there were.
func (e *Engine) CancelAll(ctx context.Context, why string) (int, error) {
	cancelled, err := e.Calls.CancelAll(ctx, why)
	left, leftErr := coding.EndOrphans(ctx, e.folder)
	return cancelled + left, errors.Join(err, leftErr)
}

// Recover prepares to follow the stored tasks again. The function that it returns does
// that, and ends what a crash left open.
func (e *Engine) Recover() (start func(*journal.Tx)) {
	startCalls := e.Calls.Resume()
	return func(tx *journal.Tx) {
		if tx.State.Title != "" { // else it has never run a command
			e.Go(tx, func(context.Context) { e.sandbox.Rejoin() })
		}
		startCalls(tx)
		for _, open := range tx.State.Calls() {
			e.Scope.Servers.Track(open, false)
		}
	}
}
