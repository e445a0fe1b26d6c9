package engine

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/tools/coding"
)

// cancelAll cancels every call, and stops what ended commands have left running. It
// returns how many of both there were.
func (e *engine) cancelAll(ctx context.Context, why string) (int, error) {
	cancelled, err := e.calls.CancelAll(ctx, why)
	left, leftErr := coding.EndOrphans(ctx, e.folder)
	return cancelled + left, errors.Join(err, leftErr)
}

// prepareRecovery prepares to follow the stored tasks again. The function that it returns does
// that, and ends what a crash left open.
func (e *engine) prepareRecovery() (start func(*journal.Tx)) {
	startCalls := e.calls.Resume()
	return func(tx *journal.Tx) {
		if tx.State.Title != "" { // else it has never run a command
			e.spawn(tx, func(context.Context) { e.sandbox.Rejoin() })
		}
		startCalls(tx)
		for _, open := range tx.State.Calls() {
			e.scope.Servers.Track(open, false)
		}
	}
}
