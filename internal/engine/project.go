package engine

import (
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// newProject returns a session's files. parent is nil unless it is a subagent.
func newProject(e *Engine, parent *Engine) *undo.Project {
	opts := undo.Options{
		State: e.Scope.Dirs.State, Session: e.ID, Folders: e.Scope.Folders, Editor: e.editor, Warn: e.Scope.WarnOnce, InWorktree: e.Scope.InWorktree(),
		Commit: func(change session.Event) error {
			err := e.Journal.Commit(change)
			e.Scope.NoteChange(change)
			return err
		},
	}
	if parent != nil {
		opts.Parent = parent.Project
	}
	return undo.New(opts)
}

// editor is the user's as it is now, also for a subagent. Without one, the disk is used,
// as it is in a worktree.
func (e *Engine) editor() undo.Editor {
	if e.Scope.InWorktree() {
		return undo.Editor{}
	}
	attached := e.Scope.User.Peek()
	return undo.Editor{Read: attached.Reader(), Write: attached.Writer()}
}

// prepareCheckpoints reads the project while the model thinks, so that the first command need not wait.
func (l *loop) prepareCheckpoints(isNewTurn bool) {
	if isNewTurn {
		l.Project.Commands.NewTurn()
	}
	if l.Scope.Grants.Mode() != permission.Plan {
		l.Journal.Update(func(tx *journal.Tx) { l.Go(tx, l.Project.Commands.Prepare) })
	}
}

// IsPrivate reports whether a file may hold secrets, or must not be read.
func (e *Engine) IsPrivate(path string) bool { return e.policy().Private(path) }
