package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/terminal"
	"github.com/belay/belay/session"
)

// runOutput prints a run's events, after the line that names its session.
type runOutput struct {
	screen *terminal.Screen
	// direct says, by call, whether the user made it with /tool.
	direct map[string]bool
	tasks  map[string]bool // the open calls that have a handle
	// failed is set when a command of this run fails.
	failed atomic.Bool

	mu    sync.Mutex
	print func(session.Record) // nil until begin
	held  []session.Record
	// ending is the end of the last turn, and hadGoal is set once a goal has ended, with its report.
	ending  session.TurnEnd
	hadGoal bool
}

func (o *runOutput) begin(id string, asJSON bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if asJSON {
		lines := json.NewEncoder(redact.TerminalJSON(os.Stdout))
		_ = lines.Encode(map[string]string{"kind": "session", "id": id})
		o.print = func(r session.Record) { _ = lines.Encode(r) } // a closed pipe is no reason to drop a turn
	} else {
		o.screen.Note("session " + id)
		o.print = terminal.NewTranscript(o.screen).Show
	}
	for _, r := range o.held {
		o.print(r)
	}
	o.held = nil
}

func (o *runOutput) show(r session.Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch e := r.Event.(type) {
	case session.TaskAccepted:
		o.tasks[e.Call] = true
	case session.ToolResult:
		delete(o.tasks, e.Call)
	}
	if o.print == nil {
		o.held = append(o.held, r)
		return
	}
	o.print(r)
	switch e := r.Event.(type) {
	case session.ToolCall:
		o.direct[e.ID] = e.IsUsersOwn()
	case session.ToolResult:
		if o.direct[e.Call] && e.State != session.Completed {
			o.failed.Store(true)
		}
	case session.TurnEnd:
		o.ending = e
	case session.GoalEnd:
		o.hadGoal = true
	case session.Notice:
		if e.Level == session.LevelError {
			o.failed.Store(true)
		}
	}
}

// end turns the way in which the turn ended into the command's error or exit code.
func (o *runOutput) end(ctx context.Context, sessionID string, reason session.StopReason, wasInterrupted bool, err error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.noteOpenTasks(sessionID)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return exitTerminated
	case reason == session.StopCancelled && (wasInterrupted || !o.hadGoal):
		return exitInterrupted
	case o.hadGoal && o.ending.Outcome != "":
		return exitFor(o.ending.Outcome)
	case reason == session.StopSteps || reason == session.StopLength: // a warning has named the limit
		return exitStopped
	case reason != session.StopDone:
		o.screen.Note("belay: the turn was stopped: " + string(reason))
		return exitStopped
	case o.ending.GoesOn:
		o.screen.Note("belay: the work has not ended; see `belay sessions wait " + sessionID + "`")
		return exitStopped
	case o.ending.Outcome == session.OutcomeStuck:
		o.screen.Note("belay: nothing was done, since every call of the model's was refused")
		return exitStopped
	case o.failed.Load():
		return exitFailed
	}
	return nil
}

// exitFor returns the exit code of an outcome, or nil for 0.
func exitFor(outcome session.Outcome) error {
	switch outcome {
	case session.OutcomeDone:
		return nil
	case session.OutcomeStuck, session.OutcomeStopped:
		return exitStopped
	default:
		return exitFailed
	}
}

// noteOpenTasks keeps a user who pressed Ctrl-C from believing that all has stopped. It needs o.mu.
func (o *runOutput) noteOpenTasks(sessionID string) {
	for _, id := range slices.Sorted(maps.Keys(o.tasks)) {
		o.screen.Note(fmt.Sprintf("belay: task %s has not ended: see `belay tasks`, or go on with --resume %s", id, sessionID))
	}
}
