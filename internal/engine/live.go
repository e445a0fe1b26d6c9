package engine

import (
	"maps"
	"slices"
	"sync"
)

// liveSessions are those that are open in a process, subagents included. The zero value is empty.
type liveSessions struct {
	mu      sync.Mutex
	engines map[string]*engine
	closed  bool
	emptied chan struct{} // made by the first session, and closed after the last
}

func (l *liveSessions) add(e *engine) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	if len(l.engines) == 0 {
		l.engines, l.emptied = map[string]*engine{}, make(chan struct{})
	}
	l.engines[e.id] = e
	return true
}

func (l *liveSessions) remove(e *engine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.engines[e.id] != e {
		return
	}
	delete(l.engines, e.id)
	if len(l.engines) == 0 {
		close(l.emptied)
	}
}

// empty returns a channel that is closed once there is no session.
func (l *liveSessions) empty() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.emptied == nil {
		l.emptied = make(chan struct{})
		close(l.emptied)
	}
	return l.emptied
}

// get returns the session with this ID, or nil.
func (l *liveSessions) get(id string) *engine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.engines[id]
}

// all returns every session.
func (l *liveSessions) all() []*engine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.engines))
}

// refuseMore lets no more sessions open.
func (l *liveSessions) refuseMore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}

// isClosed reports whether refuseMore has been called.
func (l *liveSessions) isClosed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}
