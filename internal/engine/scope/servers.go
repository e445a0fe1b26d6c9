package scope

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Servers keeps a scope's MCP servers in line with its settings and its frontend.
type Servers struct {
	*mcp.Set
	env      *environment.Environment
	source   Source
	tasks    sync.Map // the name of each running task's server, by call
	deferred atomic.Bool

	mu      sync.Mutex
	added   []config.Server // by the frontend
	entries []mcp.Entry
	changed chan struct{}
	// suspended is set after the user has closed the session, and closed once it has shut down.
	suspended, closed bool
}

func newServers(env *environment.Environment, source Source, opts mcp.Options) *Servers {
	return &Servers{Set: mcp.NewSet(opts), env: env, source: source, changed: make(chan struct{})}
}

// Replace sets the servers that the frontend names, without connecting to them.
func (s *Servers) Replace(added []config.Server) {
	s.edit(func() { s.added, s.suspended = added, false })
}

// Join is Replace for a frontend that keeps the servers of the others, unless it names one alike.
func (s *Servers) Join(added []config.Server) {
	s.edit(func() {
		s.added, s.suspended = slices.Clone(s.added), false
		for _, server := range added {
			if i := slices.IndexFunc(s.added, func(old config.Server) bool { return old.Name == server.Name }); i >= 0 {
				s.added[i] = server
			} else {
				s.added = append(s.added, server)
			}
		}
	})
}

// Add adds one to those.
func (s *Servers) Add(added config.Server) (err error) {
	s.edit(func() {
		if slices.ContainsFunc(s.source.Entries(s.env.Current().Settings, s.added), func(e mcp.Entry) bool { return e.Name == added.Name }) {
			err = fault.Invalid("the session has a server %q already", added.Name)
			return
		}
		s.added = append(slices.Clip(s.added), added)
	})
	return err
}

// Remove removes one of those.
func (s *Servers) Remove(name string) (err error) {
	s.edit(func() {
		kept := slices.DeleteFunc(slices.Clone(s.added), func(added config.Server) bool { return added.Name == name })
		if len(kept) == len(s.added) {
			err = fault.Invalid("no server %q was added to this session; one from the settings is removed there", name)
		}
		s.added = kept
	})
	return err
}

// Sync applies the settings as they are now.
func (s *Servers) Sync() { s.edit(func() {}) }

// edit leaves a changed server with a running task as it is, until that has ended.
func (s *Servers) edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.closed || s.suspended {
		return
	}
	entries, deferred := s.source.Entries(s.env.Current().Settings, s.added), false
	for _, old := range s.entries {
		unchanged := slices.ContainsFunc(entries, func(e mcp.Entry) bool { return reflect.DeepEqual(e, old) })
		if !unchanged && s.hasTask(old.Name) {
			entries = append(slices.DeleteFunc(entries, func(e mcp.Entry) bool { return e.Name == old.Name }), old)
			deferred = true
		}
	}
	s.entries = entries
	s.Use(entries)
	s.deferred.Store(deferred) // after Use, since it is read without the lock
	close(s.changed)
	s.changed = make(chan struct{})
}

// Changed returns a channel that is closed at the next change of the servers.
func (s *Servers) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

// Track notes where a call runs, after each of its events. A task that is out of
// contact delays no change of its server, since the change may restore contact.
func (s *Servers) Track(call *fold.OpenCall, ended bool) {
	if ended || call.Handle.Server == "" || call.Progress.State == session.Unreachable {
		s.tasks.Delete(call.ID)
	} else {
		s.tasks.Store(call.ID, call.Handle.Server)
	}
}

func (s *Servers) hasTask(name string) bool {
	for _, host := range s.tasks.Range {
		if host == name {
			return true
		}
	}
	return false
}

// CallEnded applies the changes that waited for a task.
func (s *Servers) CallEnded() {
	if s.deferred.Load() {
		s.Sync()
		s.Start()
	}
}

// AwaitTools returns the tools for a step of the model. A task's end can begin that step
// before [Servers.CallEnded] has run, so the changes that waited are applied here too.
func (s *Servers) AwaitTools(ctx context.Context) []tool.Tool {
	if s.deferred.Load() {
		s.Sync()
	}
	return s.Set.AwaitTools(ctx)
}

// Suspend leaves the servers as they are until the next Replace or Keep. Unless all are needed,
// it stops those that have no call and are not named in keep.
func (s *Servers) Suspend(keep []string, allNeeded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suspended = true
	s.deferred.Store(false)
	if !allNeeded {
		s.DropIdle(keep)
	}
}

func (s *Servers) close(ctx context.Context) {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.Close(ctx)
}

// TaskTool resumes the tasks of all servers. The model is not offered it. A server's
// own tool could not do that: after a restart, the server may be down or have dropped the tool.
func (s *Servers) TaskTool() tool.Tool {
	return tool.Tool{Name: mcp.Source, Resume: func(h tool.Handle) (tool.Func, error) { return s.Reattach(h.Handle) }}
}
