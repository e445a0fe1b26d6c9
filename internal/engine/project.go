package engine

import (
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// newProject returns what records and undoes the session's changes to files.
func (e *engine) newProject() *undo.Project {
	opts := undo.Options{
		State: e.scope.Dirs.State, Session: e.id, Folders: e.scope.Folders, Editor: e.editor, Warn: e.scope.WarnOnce, InWorktree: e.scope.InWorktree(),
		Commit: func(change session.Event) error {
			err := e.journal.Commit(change)
			e.scope.NoteChange(change)
			return err
		},
	}
	if e.parent != nil {
		opts.Parent = e.parent.project
	}
	return undo.New(opts)
}

// editor is the user's as it is now, also for a subagent. Without one, the disk is used,
// as it is in a worktree.
func (e *engine) editor() undo.Editor {
	if e.scope.InWorktree() {
		return undo.Editor{}
	}
	attached := e.scope.User.Peek()
	return undo.Editor{Read: attached.Reader(), Write: attached.Writer()}
}

// prepareCheckpoints reads the project while the model thinks, so that the first command need not wait.
func (l *loop) prepareCheckpoints(isNewTurn bool) {
	if isNewTurn {
		l.project.Commands.NewTurn()
	}
	if l.scope.Grants.Mode() != permission.ModePlan {
		l.journal.Update(func(tx *journal.Tx) { l.spawn(tx, l.project.Commands.Prepare) })
	}
}
