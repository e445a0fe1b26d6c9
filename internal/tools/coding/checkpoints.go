package coding

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/tools/checkpoint"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Checkpoints are those of a session, which its subagents in the same folder share.
type Checkpoints struct {
	*checkpoint.Tracker
	// Store is the ID of that session, and FolderOf returns where one keeps its checkpoints.
	Store    string
	FolderOf func(session string) string
}

// isTracked is false of a command that changes nothing, and of one that runs on beside the
// user's own work for as long as it likes.
func (in shellInput) isTracked(script permission.Script) bool {
	return (in.Slow || !in.endless()) && !script.ChangesNothing()
}

func (s *Shell) tracked(call string, script permission.Script) *checkpoint.Command {
	writes, onlyWrites := script.Writes()
	return &checkpoint.Command{
		Writes: writes, OnlyWrites: onlyWrites,
		Ended: func() time.Time {
			return cmp.Or(runner.Attach(runFolder(s.folder, call)).Peek().Exit, new(runner.Exit)).At
		},
		Commit: func(name string, whole bool) error {
			return s.host.Commit(session.Checkpoint{Call: call, Store: s.checkpoints.Store, Name: name, Whole: whole})
		},
	}
}

// endTracking follows a command's function, also after a cancellation.
func (s *Shell) endTracking(ctx context.Context, c *checkpoint.Command) {
	if errors.Is(context.Cause(ctx), tool.ErrDetached) && c.Ended().IsZero() {
		s.checkpoints.Drop(c)
	} else {
		s.checkpoints.End(context.WithoutCancel(ctx), c)
	}
}

// Retrack returns follow with the tracking of a command that an earlier process started.
func (s *Shell) Retrack(call session.ToolCall, started time.Time, follow tool.Func) tool.Func {
	var in shellInput
	if json.Unmarshal([]byte(cmp.Or(call.Converted, call.Input)), &in) != nil {
		return follow
	}
	script := permission.ParseScript(in.Command)
	if !in.isTracked(script) {
		return follow
	}
	c := s.tracked(call.ID, script)
	c.Started = started
	s.checkpoints.Resume(c)
	return func(ctx context.Context, link tool.Call) (tool.Result, error) {
		defer s.endTracking(ctx, c)
		return follow(ctx, link)
	}
}

// OnlyLooks reports whether a call is a command that only looks at files.
func OnlyLooks(call session.ToolCall) bool {
	return call.Name == "shell" && permission.ParseScript(call.Title).ChangesNothing()
}
