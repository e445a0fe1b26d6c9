package agent

import (
	"context"
	"time"

	"github.com/belay/belay/internal/config/watch"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/command"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
)

// A Session is one conversation, open for writing. It is safe for concurrent use.
type Session struct {
	engine  *engine.Engine
	watcher *watch.Watcher
	hosted  bool
	// front is the frontend with which this handle was opened.
	front *frontend.Attachment
}

// ID returns the name under which the session is stored.
func (s *Session) ID() string { return s.engine.ID }

// Done is closed once the session has left this process.
func (s *Session) Done() <-chan struct{} { return s.engine.Gone() }

// A Command is a slash command that a session understands.
type Command struct {
	Name, Description string
	// Hint describes the arguments, if there are any.
	Hint string
}

// Commands returns the slash commands that the session understands.
func (s *Session) Commands() []Command {
	var commands []Command
	for _, c := range command.List(s.engine) {
		commands = append(commands, Command(c))
	}
	return commands
}

// Cancel ends the open turn and running commands, with their foreground calls.
// Background tasks run on.
func (s *Session) Cancel() { s.engine.Turns.Cancel(nil) }

// CancelCall ends one running call, in the background or not, and leaves the turn
// open. It does not wait until the call's server has been told.
func (s *Session) CancelCall(id string) error {
	e := s.engine
	err := journal.Get(e.Journal, func(tx *journal.Tx) error {
		if e.Turns.Closed(tx) {
			return ErrClosed
		}
		return e.Calls.Abort(tx, id)
	})
	e.Front.Peek().CatchUp(context.Background())
	return err
}

// AddServer gives the session another MCP server, until it is resumed with others.
// The server connects in the background, and the next turn waits for its tools.
func (s *Session) AddServer(added Server) error {
	if added.Name == "" || (len(added.Command) == 0) == (added.URL == "") {
		return fault.Invalid("a server needs a name, and either a command or a URL")
	}
	return s.changeServers(func() error { return s.engine.Scope.Servers.Add(added.internal()) })
}

// RemoveServer takes away a server that was added, or given in [SessionOptions]. One
// with a running task stays until that has ended.
func (s *Session) RemoveServer(name string) error {
	return s.changeServers(func() error { return s.engine.Scope.Servers.Remove(name) })
}

func (s *Session) changeServers(change func() error) error {
	e := s.engine
	if journal.Get(e.Journal, e.Turns.Closed) {
		return ErrClosed
	}
	if err := change(); err != nil {
		return err
	}
	e.Scope.Servers.Start()
	e.Front.Announce()
	return nil
}

// Detach frees the session and leaves all its tasks running, to be re-attached
// by a later Resume. An open turn gets grace to finish, and then ends as
// cancelled. When ctx ends, MCP servers that are still up are killed.
func (s *Session) Detach(ctx context.Context, grace time.Duration) error {
	return s.engine.Detach(ctx, grace)
}

// Leave takes the frontend away and lets the work go on. Files are then read and
// written on disk, and a request for the user waits for the next frontend. The agent
// frees the session when it has no more to do. Leave does nothing if another frontend
// has taken the session over. ctx bounds showing the frontend the rest.
func (s *Session) Leave(ctx context.Context) {
	e := s.engine
	var dropped *frontend.Attachment
	e.Journal.Update(func(tx *journal.Tx) {
		if e.Front.Current(tx) == s.front {
			e.Turns.KeepGoing(tx)
			dropped = e.Front.Leave(tx)
			e.Go(tx, e.FreeWhenDone)
		}
	})
	dropped.Close(ctx)
}

// Close cancels the open turn with its foreground calls, and frees the session.
// Background tasks run on. While one of them needs this process, as a stdio
// server's does, the agent keeps the session and collects its results. It also
// keeps one whose last events are not on disk yet, and says why.
func (s *Session) Close(ctx context.Context) error {
	e := s.engine
	e.Turns.Stop(ctx, nil)
	dropped, free, err := s.dropFrontend()
	if free {
		e.Journal.Log().Leaving()
		err = e.ShutDown(ctx)
	} else if journal.Get(e.Journal, e.Turns.Closed) {
		err = e.Detach(ctx, 0) // which waits for whoever frees it
	}
	dropped.Close(ctx)
	return err
}

// dropFrontend decides whether a closed session is kept. If free is set, the caller
// must shut it down.
func (s *Session) dropFrontend() (dropped *frontend.Attachment, free bool, err error) {
	e := s.engine
	e.Handover.Lock()
	defer e.Handover.Unlock()
	var needed []string
	e.Journal.Update(func(tx *journal.Tx) {
		dropped, err = e.Front.Drop(tx), tx.Commit()
		if err == nil && !engine.NeedsProcess(tx) {
			free = e.Turns.Close(tx)
		}
		for _, c := range tx.State.Calls() {
			needed = append(needed, c.Handle.Server)
		}
		e.Go(tx, e.FreeWhenDone)
	})
	if !free {
		e.Scope.Servers.Rest(needed, e.HasSubagents())
	}
	return dropped, free, err
}
