package engine

import (
	"context"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// wireWorkspace makes the tools for files and commands. A subagent may have its sandbox
// and its answers about language servers already.
func (e *engine) wireWorkspace() {
	reg := e.registry
	if e.sandbox == nil {
		e.sandbox = sandbox.New(sandbox.Options{
			Key: e.folder, Dir: e.scope.Dir, State: e.scope.Dirs.State, Runners: &reg.runners,
			Allowed: e.consent.AllowsConnection, Ask: e.consent.Connection, Keep: e.consent.Keep, Warn: e.scope.WarnOnce,
			Settings: func() config.Sandbox { return e.scope.Settings().Sandbox },
		})
	}
	if e.languageServers == nil {
		e.languageServers = consent.NewLanguageServers(e.consent, &reg.languageServers, func() { e.turns.CancelModel() })
	}
	e.project = e.newProject()
	e.workspace = coding.New(coding.Options{
		Session: workspaceSession{e}, Dir: e.scope.Dir, Folder: e.folder, Runners: &reg.runners, Sandbox: e.sandbox, Project: e.project,
		Diagnose: diagnostics{servers: &reg.languageServers, scope: e.scope, consent: e.languageServers}.afterEdit,
	})
}

// A workspaceSession implements [coding.Session].
type workspaceSession struct{ *engine }

func (s workspaceSession) Policy() permission.Policy { return s.policy() }

func (s workspaceSession) Record(e session.Event) { s.journal.Record(e) }

func (s workspaceSession) Seen(path string) string {
	return journal.Get(s.journal, func(tx *journal.Tx) string { return tx.State.Seen[path] })
}

func (s workspaceSession) ResultStored(call string) bool {
	ended := journal.Get(s.journal, func(tx *journal.Tx) bool { return tx.State.Call(call) == nil })
	return ended && s.journal.Log().Flush() == nil // a call ends even if its commit fails
}

func (s workspaceSession) WarnOnce(text string) { s.scope.WarnOnce(text) }

func (s workspaceSession) Go(f func(context.Context)) {
	s.journal.Update(func(tx *journal.Tx) { s.spawn(tx, f) })
}

func (s workspaceSession) Silence() time.Duration { return s.scope.Settings().Tasks.Timeout }

// newProject returns what records and undoes the session's changes to files.
func (e *engine) newProject() *undo.Project {
	opts := undo.Options{
		State: e.scope.Dirs.State, Session: e.id, Folders: e.scope.Folders, Editor: e.editor, Warn: e.scope.WarnOnce, InWorktree: e.scope.InSubagentsWorktree(),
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
	attached := e.scope.User.CurrentEditor()
	return undo.Editor{Read: attached.Reader(), Write: attached.Writer()}
}

// headStart is how long the reading of a project waits, so that a turn's first request leaves before it.
// In a large project it takes every core.
const headStart = 20 * time.Millisecond

// prepareCheckpoints reads the project while the model thinks, so that the first command need not wait.
func (l *loop) prepareCheckpoints(isNewTurn bool) {
	if isNewTurn {
		l.project.Commands.NewTurn()
	}
	if isNewTurn && l.scope.Grants.Mode() == permission.ModeAuto {
		policy := l.policy()
		prepare := afterHeadStart(func(ctx context.Context) { l.sandbox.Prepare(ctx, policy) })
		l.journal.Update(func(tx *journal.Tx) { l.spawn(tx, prepare) })
	}
	if l.scope.Grants.Mode() != permission.ModePlan {
		l.journal.Update(func(tx *journal.Tx) { l.spawn(tx, afterHeadStart(l.project.Commands.Prepare)) })
	}
}

// afterHeadStart returns work that starts late, or not at all if its context ends first.
func afterHeadStart(work func(context.Context)) func(context.Context) {
	return func(ctx context.Context) {
		if lifetime.Sleep(ctx, headStart) {
			work(ctx)
		}
	}
}
