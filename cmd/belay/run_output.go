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
		o.direct[e.ID] = e.Direct && !e.Private
	case session.ToolResult:
		if o.direct[e.Call] && e.State != session.Completed {
			o.failed.Store(true)
		}
	case session.Notice:
		if e.Level == session.LevelError {
			o.failed.Store(true)
		}
	}
}

// end turns the way in which the turn ended into the command's error or exit code.
func (o *runOutput) end(ctx context.Context, sessionID string, reason session.StopReason, err error) error {
	o.noteOpenTasks(sessionID)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return exitTerminated
	case reason == session.StopCancelled:
		return exitInterrupted
	case reason != session.StopDone:
		o.screen.Note("belay: the turn was stopped: " + string(reason))
		return exitStopped
	case o.failed.Load():
		return exitFailed
	}
	return nil
}

// noteOpenTasks keeps a user who pressed Ctrl-C from believing that all has stopped.
func (o *runOutput) noteOpenTasks(sessionID string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(o.tasks)) {
		o.screen.Note(fmt.Sprintf("belay: task %s has not ended: see `belay tasks`, or go on with --resume %s", id, sessionID))
	}
}
