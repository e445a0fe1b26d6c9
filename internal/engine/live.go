package engine

import (
	"maps"
	"slices"
	"sync"
)

// Live is the sessions that are open in a process, subagents included. The zero value is empty.
type Live struct {
	mu      sync.Mutex
	engines map[string]*Engine
	closed  bool
	emptied chan struct{} // made by the first session, and closed after the last
}

func (l *Live) add(e *Engine) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	if len(l.engines) == 0 {
		l.engines, l.emptied = map[string]*Engine{}, make(chan struct{})
	}
	l.engines[e.ID] = e
	return true
}

func (l *Live) remove(e *Engine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.engines[e.ID] != e {
		return
	}
	delete(l.engines, e.ID)
	if len(l.engines) == 0 {
		close(l.emptied)
	}
}

// Empty returns a channel that is closed once there is no session.
func (l *Live) Empty() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.emptied == nil {
		l.emptied = make(chan struct{})
		close(l.emptied)
	}
	return l.emptied
}

// Get returns the session with this ID, or nil.
func (l *Live) Get(id string) *Engine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.engines[id]
}

// All returns every session.
func (l *Live) All() []*Engine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.engines))
}

// Close lets no more sessions open.
func (l *Live) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}

// Closed reports whether Close has been called.
func (l *Live) Closed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}
