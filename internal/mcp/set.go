// Package mcp is belay's client of the Model Context Protocol: a session's servers, their tools, and calls
// that may become tasks.
//
// A modern server speaks protocol version 2026-07-28 or later, and a legacy server an earlier one.
package mcp

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/tool"
)

// A Set is one session's servers. Sessions share none, because a server may
// keep state for each connection.
type Set struct {
	opts Options
	work *lifetime.Group

	mu      sync.Mutex
	offered map[string]*Client
	// unlisted are servers that are known only from the handles of tasks.
	unlisted []*Client
	// retiring are servers that are no longer offered, and close once their calls have ended.
	retiring map[*Client]bool
	warned   map[string]bool
	tools    []tool.Tool // nil when a listing has changed
}

// NewSet returns a set with no servers.
func NewSet(opts Options) *Set {
	return &Set{opts: opts, work: lifetime.NewGroup(context.Background()), retiring: map[*Client]bool{}, warned: map[string]bool{}}
}

// Use makes these the servers whose tools are offered, without connecting to
// them. One that is unchanged stays up; one that is dropped or changed stops
// once its calls have ended.
func (s *Set) Use(entries []Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.offered
	s.offered, s.tools = map[string]*Client{}, nil
	for _, e := range entries {
		if srv := old[e.Name]; srv != nil && reflect.DeepEqual(srv.entry, e) {
			s.offered[e.Name] = srv
			delete(old, e.Name)
		} else {
			s.offered[e.Name] = s.newClient(e)
		}
	}
	for _, srv := range old {
		s.retire(srv)
	}
}

// DropIdle stops the servers that have no call running and are not named in keep.
func (s *Set) DropIdle(keep []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, srv := range s.offered {
		if !slices.Contains(keep, name) && !srv.router.Busy() {
			delete(s.offered, name)
			s.tools = nil
			s.retire(srv)
		}
	}
}

func (s *Set) newClient(e Entry) *Client {
	opts := s.opts
	opts.Changed = s.offersChanged
	return newClient(s.work.Context(), opts, e, s.warnOnce)
}

// retire closes and forgets a server once its calls have ended. The caller holds s.mu.
func (s *Set) retire(srv *Client) {
	srv.supervisor.Retire()
	s.retiring[srv] = true
	s.work.TryGo(func() { s.closeWhenIdle(srv) })
}

func (s *Set) closeWhenIdle(srv *Client) {
	select {
	case <-srv.router.Idle():
	case <-s.work.Context().Done():
	}
	srv.Close(s.work.Context())
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.retiring, srv)
}

func (s *Set) entries() []*Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return byName(s.offered)
}

func byName(servers map[string]*Client) []*Client {
	return slices.SortedFunc(maps.Values(servers), func(a, b *Client) int { return cmp.Compare(a.entry.Name, b.entry.Name) })
}

// servers returns those that are enabled, by name.
func (s *Set) servers() []*Client {
	return slices.DeleteFunc(s.entries(), func(srv *Client) bool { return srv.entry.Disabled })
}

// Start connects to the servers that are not up, concurrently and in the background.
func (s *Set) Start() {
	for _, srv := range s.servers() {
		srv.supervisor.Start()
	}
}

// Await waits for the servers that are starting, or whose lists have changed,
// but not for long.
func (s *Set) Await(ctx context.Context) {
	for _, srv := range s.servers() {
		if !srv.supervisor.Await(ctx) {
			srv.catalog.Await(ctx)
		}
	}
}

// AwaitTools is [Set.Tools] after [Set.Await]. A server that is new or changed has no tools
// until it has started, so it also waits for one that is added in the meantime.
func (s *Set) AwaitTools(ctx context.Context) []tool.Tool {
	for {
		awaited := s.servers()
		for _, srv := range awaited {
			srv.supervisor.StartIfNew()
		}
		s.Await(ctx)
		tools := s.Tools()
		if slices.Equal(awaited, s.servers()) || ctx.Err() != nil {
			return tools
		}
	}
}

// Tools returns the tools of all servers that have listed theirs, in a stable
// order. The caller must not change the slice.
func (s *Set) Tools() []tool.Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tools == nil {
		s.tools = []tool.Tool{}
		taken := map[string]bool{}
		for _, srv := range byName(s.offered) {
			for _, t := range srv.tools(taken) {
				s.tools = append(s.tools, s.outlastingChanges(srv, t))
			}
		}
	}
	return slices.Clip(s.tools)
}

func (s *Set) offersChanged() {
	s.mu.Lock()
	s.tools = nil
	s.mu.Unlock()
	s.opts.changed()
}

func (s *Set) warnOnce(text string) {
	s.mu.Lock()
	told := s.warned[text]
	s.warned[text] = true
	s.mu.Unlock()
	if !told {
		s.opts.Warn(text)
	}
}

// Close closes every server's client; see [Client.Close].
func (s *Set) Close(ctx context.Context) {
	s.mu.Lock()
	all := slices.Concat(byName(s.offered), s.unlisted, slices.Collect(maps.Keys(s.retiring)))
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, srv := range all {
		closing.Go(func() { srv.Close(ctx) })
	}
	closing.Wait()
	s.work.Stop()
}
