package undo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Commands tracks what shell commands change, so that it can be undone.
type Commands struct {
	docs    *Documents
	tracker *checkpoint.Tracker
	// session is the one that stores the checkpoints: the user's. For a subagent, isShared is set.
	session     string
	isShared    bool
	historyOnly bool
	commit      func(session.Event) error
	warn        func(string)
}

// A Command is a call of the shell tool.
type Command struct {
	Call   string
	Script permission.Script
	// Dir is where it starts, and Run the folder of its runner.
	Dir, Run string
	// Endless is set if it may never end by itself.
	Endless bool
	// Unasked is set if it runs without consent only because it can be undone.
	Unasked bool
}

// NewTurn is called at the start of a turn that a prompt has opened.
func (cs *Commands) NewTurn() {
	if !cs.isShared {
		cs.tracker.NewTurn()
	}
}

// Prepare reads the project, unless that has been done.
func (cs *Commands) Prepare(ctx context.Context) { cs.tracker.Prepare(ctx) }

// CheckUndoable returns why what a script changes could not be taken back, or nil if it could.
func (cs *Commands) CheckUndoable(ctx context.Context, script permission.Script) error {
	if script.ChangesNothing() {
		return nil
	}
	return cs.tracker.CheckUndoable(ctx, cs.historyOnly)
}

// Begin is called before a command starts. end must be called when the tool's function returns, also
// if that was cancelled.
func (cs *Commands) Begin(ctx context.Context, c Command) (end func(), err error) {
	editorCatchesUp := cs.docs.buffers.beginCommand(c.Endless)
	if c.Script.ChangesNothing() {
		return editorCatchesUp, nil
	}
	tracked := cs.tracked(c)
	unprotected := cs.tracker.Begin(ctx, tracked)
	end = func() {
		editorCatchesUp()
		cs.end(ctx, tracked)
	}
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case unprotected != nil && c.Unasked:
		err = fmt.Errorf("the command did not run, since it could not be undone: %w. Call it again, and the user is asked", unprotected)
	case unprotected != nil:
		cs.warn(fmt.Sprintf("/undo cannot take back all that commands change here, because %v.", unprotected))
		_ = cs.commit(session.Checkpoint{Call: c.Call, Unguarded: true}) // the turn's end reports a store that still fails
	}
	if err != nil {
		end()
	}
	return end, err
}

// Resume wraps follow, so that it tracks a command which an earlier process started.
func (cs *Commands) Resume(c Command, started time.Time, follow tool.Func) tool.Func {
	if c.Script.ChangesNothing() {
		return follow
	}
	tracked := cs.tracked(c)
	cs.tracker.Resume(tracked, started)
	return func(ctx context.Context, link tool.Call) (tool.Result, error) {
		defer cs.end(ctx, tracked)
		return follow(ctx, link)
	}
}

func (cs *Commands) end(ctx context.Context, c *checkpoint.Command) {
	if errors.Is(context.Cause(ctx), tool.ErrDetached) && runner.Attach(c.Run).Peek().Exit == nil {
		cs.tracker.Drop(c)
	} else {
		cs.tracker.End(context.WithoutCancel(ctx), c)
	}
}

func (cs *Commands) tracked(c Command) *checkpoint.Command {
	tracked := &checkpoint.Command{RunsGit: c.Script.Runs("git"), HistoryOnly: cs.historyOnly}
	names, onlyWrites := c.Script.Writes()
	for _, name := range names {
		path := paths.From(c.Dir, name)
		// A command changes either a link or what that leads to.
		dir, base := filepath.Split(path)
		tracked.Writes = append(tracked.Writes, filepath.Join(paths.Resolve(dir), base), paths.Resolve(path))
	}
	tracked.OnlyWrites, tracked.Run, tracked.Endless = onlyWrites, c.Run, c.Endless
	tracked.Commit = func(name string, changes []checkpoint.Change, whole bool) error {
		if name != "" && cs.docs.editor().Read == nil {
			cs.docs.unseen.noteCheckpoint(checkpointName{cs.session, name}, changes)
		}
		return cs.commit(session.Checkpoint{Call: c.Call, Store: cs.session, Name: name, Whole: whole})
	}
	return tracked
}
