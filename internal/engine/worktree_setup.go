package engine

import (
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
)

// setUpWorktree runs the setting worktree.setup before the model's first work in a new checkout.
// Only a command that has exited counts, so one that is stopped or cut off runs again in the next turn.
func (l *loop) setUpWorktree(t *turns.Turn) {
	line := l.scope.Settings().Worktree.Setup
	if l.worktree == nil || line == "" || l.setUpIn == t || l.policy().Mode == permission.ModePlan || !l.scope.HasTool(coding.ShellTool) {
		return
	}
	l.setUpIn = t
	isSetup := func(c *fold.OpenCall) bool { return c.Purpose == session.ForSetup }
	_ = l.journal.Await(t.Context(), func(tx *journal.Tx) bool { return !tx.State.HasCall(isSetup) }) // one from before a restart
	if t.Context().Err() == nil && l.worktree.NeedsSetup() {
		l.runInForeground(t, usersCommand(line, session.ForSetup))
	}
}

// noteSetup is an observer of the journal of a session that has a worktree of its own.
func (e *engine) noteSetup(_ *journal.Tx, r session.Record, call *fold.OpenCall) {
	end, ok := r.Event.(session.ToolResult)
	if ok && call != nil && call.Purpose == session.ForSetup && end.ExitCode != nil {
		_ = e.worktree.NoteSetup() // then it runs again
	}
}
