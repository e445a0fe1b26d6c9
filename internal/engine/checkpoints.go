package engine

import (
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/checkpoint"
	"github.com/belay/belay/internal/tools/coding"
)

// checkpointsOf returns a session's checkpoints: its parent's, if that works in the same folder.
func checkpointsOf(e *Engine, parent *Engine) coding.Checkpoints {
	if parent != nil && parent.Scope.Dir == e.Scope.Dir {
		return parent.Checkpoints
	}
	tracker := checkpoint.New(checkpoint.Options{Dir: e.Scope.Dir, Folder: e.Store.Checkpoints(e.ID), Skip: e.Scope.Dirs.State, Warn: e.Scope.WarnOnce})
	return coding.Checkpoints{Tracker: tracker, Store: e.ID, FolderOf: e.Store.Checkpoints}
}

// prepareCheckpoints reads the project while the model thinks, so that the first command need not wait.
func (l *loop) prepareCheckpoints() {
	if l.Scope.Grants.Mode() != permission.Plan {
		l.Journal.Update(func(tx *journal.Tx) { l.Go(tx, l.Checkpoints.Prepare) })
	}
}
