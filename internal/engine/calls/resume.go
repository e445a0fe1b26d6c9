package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// An attempt is one call of [tool.Tool.Resume].
type attempt struct {
	handle tool.Handle
	follow tool.Func
	err    error
	// retry is closed when another attempt may succeed.
	retry <-chan struct{}
}

func (cs *Calls) tryResume(handle tool.Handle) attempt {
	a := attempt{handle: handle, retry: cs.opts.ToolsChanged()}
	a.follow, a.err = fault.CallCatchingPanic(func() (tool.Func, error) { return cs.opts.Resume(handle) })
	return a
}

// Resume gives each stored handle to its tool, outside the journal's lock. The function that
// it returns ends what a crash left open, and follows the tasks again.
func (cs *Calls) Resume() (start func(*journal.Tx)) {
	handles := map[string]tool.Handle{}
	cs.opts.Journal.Update(func(tx *journal.Tx) {
		for _, c := range tx.State.Calls() {
			if c.HasHandle() {
				handles[c.ID] = tool.Handle{Handle: c.Handle, Input: json.RawMessage(cmp.Or(c.Converted, c.Input)), Started: c.Started}
			}
		}
	})
	attempts := map[string]attempt{}
	for id, handle := range handles {
		attempts[id] = cs.tryResume(handle)
	}
	return func(tx *journal.Tx) {
		background := tx.State.Background()
		tx.Record(tx.State.RecoveryEvents()...)
		for _, open := range tx.State.Calls() {
			c, first := cs.newCall(open.ID, nil), attempts[open.ID]
			c.source = open.Handle.Source
			own := c.state.In(tx)
			own.resumeErr = first.err
			own.awaitingFirstStatus = true
			own.replayAnswers = open.Progress.State != session.Working
			own.wasInForeground = !slices.Contains(background, open.ID)
			cs.launch(tx, c, func(ctx context.Context, _ tool.Call) (tool.Result, error) { return c.followWhenFound(ctx, first) })
		}
	}
}

// followWhenFound keeps a task open while its tool cannot resume it: it may well be running.
func (c *call) followWhenFound(ctx context.Context, a attempt) (tool.Result, error) {
	for a.err != nil {
		c.Report(session.Progress{State: session.Unreachable, Message: a.err.Error()})
		select {
		case <-a.retry:
		case <-ctx.Done():
			return tool.Result{}, fmt.Errorf("task %q may still run on its server: %w", a.handle.TaskID, a.err)
		}
		a = c.calls.tryResume(a.handle)
		c.journal.Update(func(tx *journal.Tx) { c.state.In(tx).resumeErr = a.err })
	}
	return a.follow(ctx, c)
}

// Unreachable says why a call's work could not be stopped from here, or returns nil.
func (cs *Calls) Unreachable(tx *journal.Tx, id string) error {
	if c := cs.state.In(tx).running[id]; c != nil {
		return c.state.In(tx).resumeErr
	}
	return nil
}

// AwaitInterrupted waits for the calls that were in the foreground when belay stopped,
// for as long as a turn waits for any call.
func (cs *Calls) AwaitInterrupted(ctx context.Context, yieldAfter time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, yieldAfter)
	defer cancel()
	_ = cs.opts.Journal.Await(ctx, func(tx *journal.Tx) bool {
		for id, c := range cs.state.In(tx).running {
			if open := tx.State.Call(id); open != nil && open.IsResultExpected() && len(open.Relayed) == 0 && c.state.In(tx).wasInForeground {
				return false
			}
		}
		return true
	})
}

// recoveryWait is how long the first turn after a resume or a cancel waits for the status
// of those tasks, so that the model gets the results that came meanwhile.
const recoveryWait = 2 * time.Second

// AwaitRecovered waits up to recoveryWait for the first status of each resumed or cancelled task.
// The time counts from now, since a server that was slow to start would have used it up.
func (cs *Calls) AwaitRecovered(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, recoveryWait)
	defer cancel()
	err := cs.opts.Journal.Await(ctx, func(tx *journal.Tx) bool {
		for _, c := range cs.state.In(tx).running {
			if c.state.In(tx).awaitingFirstStatus {
				return false
			}
		}
		return true
	})
	if errors.Is(err, context.DeadlineExceeded) {
		cs.opts.Journal.Update(func(tx *journal.Tx) {
			for _, c := range cs.state.In(tx).running {
				c.state.In(tx).awaitingFirstStatus = false // a silent server does not hold up every turn
			}
		})
	}
}
