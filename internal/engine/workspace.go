package engine

import (
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
)

// wireWorkspace makes the tools for files and commands. A subagent may have its sandbox
// and its answers about language servers already.
func (e *engine) wireWorkspace() {
	reg := e.registry
	if e.sandbox == nil {
		e.sandbox = sandbox.New(sandbox.Options{
			Key: e.folder, Runners: &reg.runners, Allowed: e.consent.AllowsConnection, Ask: e.consent.Connection,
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

func (s workspaceSession) Silence() time.Duration { return s.scope.Settings().Tasks.Timeout }
