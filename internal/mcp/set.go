// Package mcp owns belay's side of the Model Context Protocol: connections to
// servers, their tools, and calls that may become tasks.
package mcp

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/tool"
)

// startWait is how long after its start a server is waited for.
const startWait = 10 * time.Second

// A Host is what servers need of the session that uses them.
type Host struct {
	// Dir is the session's folder, where stdio servers run. MoreDirs, if set,
	// returns its other roots.
	Dir      string
	MoreDirs func() []string
	Dirs     config.Dirs
	// Changed, if set, is called when tools or prompts may have.
	Changed func()
	// Sample, if set, gets the user's consent and asks the model.
	Sample func(context.Context, Sample) (Sampled, error)
	// Warn tells the user. It may block, and is not called on a read loop.
	Warn func(text string)
	// Timing returns the current settings for tasks.
	Timing func() config.Tasks
	// Onlooker is set if the tasks belong to a session that will come for their results.
	Onlooker bool
}

// A Set is one session's servers. Sessions share none, because a server may
// keep state for each connection.
type Set struct {
	host Host
	// life ends when the set is closed. work counts its servers' goroutines.
	life context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	mu      sync.Mutex
	offered map[string]*server
	// all also has the servers that only a running task needs.
	all    []*server
	warned map[string]bool
	tools  []tool.Tool // nil when a listing has changed
}

// NewSet returns a set with no servers.
func NewSet(host Host) *Set {
	life, stop := context.WithCancel(context.Background())
	return &Set{host: host, life: life, stop: stop, warned: map[string]bool{}}
}

// An Entry is a server and where it was named.
type Entry struct {
	config.Server
	// FromEditor is set for a server that no settings file knows.
	FromEditor   bool
	MalwareCheck config.MalwareCheck
	// Local stands in place of a command or a URL.
	Local Local
}

// Use makes these the servers whose tools are offered, without connecting to
// them. One that is unchanged stays up; one that is dropped or changed stops
// once its calls have ended.
func (s *Set) Use(entries []Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.offered
	s.offered, s.tools = map[string]*server{}, nil
	for _, e := range entries {
		if srv := old[e.Name]; srv != nil && reflect.DeepEqual(srv.entry, e) {
			s.offered[e.Name] = srv
			delete(old, e.Name)
		} else {
			s.offered[e.Name] = s.add(e)
		}
	}
	for _, srv := range old {
		srv.retire()
	}
}

// DropIdle stops the servers that have no call running and are not named in keep.
func (s *Set) DropIdle(keep []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, srv := range s.offered {
		if !slices.Contains(keep, name) && !srv.busy() {
			delete(s.offered, name)
			s.tools = nil
			srv.retire()
		}
	}
}

// add needs s.mu.
func (s *Set) add(e Entry) *server {
	srv := &server{set: s, entry: e, breaker: newBreaker(), calls: map[string]*call{}, tasks: map[string]*call{}, sessions: map[string]*conn{}}
	s.all = append(s.all, srv)
	return srv
}

// servers returns those that are enabled, by name.
func (s *Set) servers() []*server {
	return slices.DeleteFunc(s.entries(), func(srv *server) bool { return srv.entry.Disabled })
}

func (s *Set) entries() []*server {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sorted()
}

// sorted needs s.mu.
func (s *Set) sorted() []*server {
	servers := make([]*server, 0, len(s.offered))
	for _, name := range slices.Sorted(maps.Keys(s.offered)) {
		servers = append(servers, s.offered[name])
	}
	return servers
}

// Start connects to the servers that are not up, side by side and in the background.
func (s *Set) Start() {
	for _, srv := range s.servers() {
		srv.start()
	}
}

// Await waits for the servers that are starting, or whose lists have changed,
// but not for long.
func (s *Set) Await(ctx context.Context) {
	for _, srv := range s.servers() {
		srv.await(ctx)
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
		for _, srv := range s.sorted() {
			s.tools = append(s.tools, srv.tools(taken)...)
		}
	}
	return slices.Clip(s.tools)
}

func (s *Set) offersChanged() {
	s.mu.Lock()
	s.tools = nil
	s.mu.Unlock()
	if s.host.Changed != nil {
		s.host.Changed()
	}
}

func (s *Set) warnOnce(text string) {
	s.mu.Lock()
	told := s.warned[text]
	s.warned[text] = true
	s.mu.Unlock()
	if !told {
		s.host.Warn(text)
	}
}

// Close stops the servers. Tasks that run elsewhere run on. When ctx ends,
// what is left is killed.
func (s *Set) Close(ctx context.Context) {
	s.mu.Lock()
	all := s.all
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, srv := range all {
		closing.Go(func() { srv.close(ctx) })
	}
	closing.Wait()
	s.stop()
	s.work.Wait()
}
