package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Recover ends what a crash left open, and follows the tasks again.
func (e *Engine) Recover(tx *journal.Tx) {
	if tx.State.Title != "" { // else it has never run a command
		e.Go(tx, func(context.Context) { e.sandbox.Rejoin() })
	}
	e.Calls.Recover(tx, func(open *fold.OpenCall) tool.Func {
		if open.Handle.Source == subagentSource {
			return e.subagents.resume(open.ToolCall, open.Handle)
		}
		e.Scope.Servers.Track(open, false)
		follow := followWhenKnown(e.Scope.Servers, e.folder, open.Handle)
		if open.Handle.Source != coding.ShellSource {
			return follow
		}
		follow = e.Workspace.Shell.Retrack(open.ToolCall, open.Started, follow)
		return func(ctx context.Context, link tool.Call) (tool.Result, error) {
			defer e.sandbox.Running()() // so that it can ask about a host
			return follow(ctx, link)
		}
	})
}

// Reach says why a stored handle's work cannot be found now, if it cannot.
func (e *Engine) Reach(h session.Handle) error {
	if h.Source == subagentSource {
		return nil
	}
	_, err := Follower(e.Scope.Servers.Set, e.folder, h)
	return err
}

// Follower returns the function that follows a stored handle of the session whose folder this is.
func Follower(servers *mcp.Set, folder string, h session.Handle) (tool.Func, error) {
	switch h.Source {
	case mcp.Source:
		return servers.Reattach(h)
	case coding.ShellSource:
		return coding.Reattach(folder, h), nil
	}
	return nil, fmt.Errorf("a task of the kind %q goes on only when its session is opened", h.Source)
}

// followWhenKnown follows a handle as soon as its server is known. Until then the task
// stays open: it may well be running.
func followWhenKnown(servers *scope.Servers, folder string, h session.Handle) tool.Func {
	return func(ctx context.Context, link tool.Call) (tool.Result, error) {
		for {
			changed := servers.Changed()
			follow, err := Follower(servers.Set, folder, h)
			if err == nil {
				return follow(ctx, link)
			}
			link.Report(session.Progress{State: session.Unreachable, Message: err.Error()})
			select {
			case <-changed:
			case <-ctx.Done():
				return tool.Result{}, fmt.Errorf("task %q may still run on its server: %w", h.TaskID, err)
			}
		}
	}
}

// CancelAll cancels every call, and stops what ended commands have left running. It
// returns how many of both there were.
func (e *Engine) CancelAll(ctx context.Context, why string) (int, error) {
	cancelled, err := e.Calls.CancelAll(ctx, why)
	left, leftErr := coding.EndOrphans(ctx, e.folder)
	return cancelled + left, errors.Join(err, leftErr)
}
