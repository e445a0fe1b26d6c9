package engine

import (
	"context"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/command"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// A Session is one frontend's handle on an open session. It is safe for concurrent use.
type Session struct {
	engine *engine
	// attachment is the frontend with which this handle was opened.
	attachment *frontend.Attachment
}

// ID returns the name under which the session is stored.
func (s *Session) ID() string { return s.engine.id }

// Done is closed once the session has left this process.
func (s *Session) Done() <-chan struct{} { return s.engine.gone }

// CatchUp returns once this frontend has been shown all so far, or has gone, or ctx has ended.
func (s *Session) CatchUp(ctx context.Context) { s.attachment.CatchUp(ctx) }

// IsShared reports whether any other frontend has the session open.
func (s *Session) IsShared() bool { return journal.Get(s.engine.journal, s.isShared) }

func (s *Session) isShared(tx *journal.Tx) bool {
	return s.engine.front.Any(tx, func(a *frontend.Attachment) bool { return a.Remote && a != s.attachment })
}

// SetStalled notes that this frontend has stopped reading, or reads again.
func (s *Session) SetStalled(isStalled bool) { s.engine.front.SetStalled(s.attachment, isStalled) }

// Commands returns the slash commands that the session understands.
func (s *Session) Commands() []session.SlashCommand { return command.List(s.engine.commands) }

// Cancel ends the open turn and running commands, with their foreground calls, and the goal.
// Background tasks run on.
func (s *Session) Cancel() {
	e := s.engine
	e.turns.Cancel(nil)
	e.journal.Update(func(tx *journal.Tx) {
		if tx.State.Goal.Open && tx.State.Work.GoesOn { // else a turn ends it
			e.spawn(tx, func(life context.Context) { e.goal.Stop(life) })
		}
	})
}

// CancelCall ends one running call, in the background or not, and leaves the turn
// open. It does not wait until the call's server has been told.
func (s *Session) CancelCall(id string) error {
	e := s.engine
	err := journal.Get(e.journal, func(tx *journal.Tx) error {
		if e.turns.Closed(tx) {
			return fault.ErrClosed
		}
		return e.calls.Abort(tx, id, calls.ByUser)
	})
	s.CatchUp(context.Background())
	return err
}

// Output returns more of a command's output than its result holds, or "" if there is no more.
func (s *Session) Output(call string) string {
	s.engine.secrets.refreshAll()
	return s.engine.workspace.Shell.Output(call)
}

// AddServer gives the session another MCP server, until it is resumed with others.
// The server connects in the background, and the next turn waits for its tools.
func (s *Session) AddServer(added config.Server) error {
	if added.Name == "" || (len(added.Command) == 0) == (added.URL == "") {
		return fault.Invalid("a server needs a name, and either a command or a URL")
	}
	return s.changeServers(func() error { return s.engine.scope.Servers.Add(added) })
}

// RemoveServer takes away a server that was added, or given in [OpenOptions]. One
// with a running task stays until that has ended.
func (s *Session) RemoveServer(name string) error {
	return s.changeServers(func() error { return s.engine.scope.Servers.Remove(name) })
}

func (s *Session) changeServers(change func() error) error {
	e := s.engine
	if e.isClosed() {
		return fault.ErrClosed
	}
	if err := change(); err != nil {
		return err
	}
	e.scope.Servers.Start()
	e.front.NotifyChanged()
	return nil
}
