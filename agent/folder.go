package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// An editor may list the sessions of all projects, and resume any of them with the folder
// of its window. So a frontend's folder need not be the session's.

// isElsewhere reports whether the frontend's folder is another than dir, under any name.
func (o *SessionOptions) isElsewhere(dir string) bool {
	return o.Dir != "" && o.Dir != dir && !paths.Same(o.Dir, dir)
}

// prepareMove reports whether a session that is resumed from dir has to move there.
// If so, it ends the session's work in the old folder, and frees the session.
func (a *Agent) prepareMove(ctx context.Context, id, dir string) (moves bool, err error) {
	if dir == "" {
		return false, nil
	}
	info, err := a.Info(ctx, id)
	if err != nil || !paths.IsGone(info.Dir) {
		return false, err
	}
	if e := a.live.Get(id); e != nil {
		if e.Scope.Depth() > 0 { // Resume refuses it
			return false, nil
		}
		if journal.Get(e.Journal, hasLocalServerTask) {
			return false, fault.Invalid("the folder %s of session %s has gone, and moving it would end a task on one of its MCP servers; "+
				"wait for the task, or end it with `belay sessions stop %[2]s`", info.Dir, id)
		}
	}
	e, giveBack, err := a.borrow(ctx, id)
	if err != nil {
		return false, err
	}
	err = e.Vacate(ctx)
	return true, errors.Join(err, giveBack())
}

// hasLocalServerTask reports whether a task runs on an MCP server that ends with the session.
func hasLocalServerTask(tx *journal.Tx) bool {
	return tx.State.HasCall(func(c *fold.OpenCall) bool {
		return c.Handle.Server != "" && !c.Handle.Portable && c.Progress.State != session.Unreachable
	})
}

// folderNotices returns what a new frontend must be told of the session's folder, dir.
func folderNotices(tx *journal.Tx, dir string, opts SessionOptions) (notices []session.Notice) {
	if turns.JustMoved(tx) {
		text := fmt.Sprintf("This session's folder %s has gone, so it has moved to %s. "+
			"What you allowed in the old folder no longer holds, and no work goes on until you write.", tx.State.Settings[turns.MovedSetting], dir)
		notices = append(notices, session.Notice{Level: session.LevelWarning, Text: text})
	}
	if !opts.isElsewhere(dir) {
		return notices
	}
	text := fmt.Sprintf("This session stays in its own folder, %s, and does not work in %s. To work there, start a new session.", dir, opts.Dir)
	if len(opts.MoreDirs) > 0 || len(opts.Servers) > 0 {
		text += " The additional directories and MCP servers that came with that folder are not used."
	}
	return append(notices, session.Notice{Level: session.LevelWarning, Text: text})
}

// frontendFor returns the frontend for a session in dir. An editor in another folder is
// asked only for the files that it has, and by its own names for them.
func (o *SessionOptions) frontendFor(dir string) Frontend {
	front := o.Frontend
	if o.Dir == "" || o.Dir == dir {
		return front
	}
	folders := append([]string{o.Dir}, o.MoreDirs...)
	if read := front.ReadFile; read != nil {
		front.ReadFile = func(ctx context.Context, path string) (string, error) {
			name, err := nameWithin(folders, path)
			if err != nil {
				return "", err
			}
			return read(ctx, name)
		}
	}
	if write := front.WriteFile; write != nil {
		front.WriteFile = func(ctx context.Context, path, text string) error {
			name, err := nameWithin(folders, path)
			if err != nil {
				return err
			}
			return write(ctx, name, text)
		}
	}
	return front
}

// nameWithin returns the name that a file has below one of the folders, or [fs.ErrNotExist].
func nameWithin(folders []string, path string) (string, error) {
	if _, found := paths.Holder(folders, path); found {
		return path, nil
	}
	for _, folder := range folders {
		if below, err := filepath.Rel(paths.Resolve(folder), paths.Resolve(path)); err == nil && filepath.IsLocal(below) {
			return filepath.Join(folder, below), nil
		}
	}
	return "", fs.ErrNotExist
}
