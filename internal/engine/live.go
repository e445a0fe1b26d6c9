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
	// opening has a channel for each session that is being opened, which is closed once that has ended.
	opening map[string]chan struct{}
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

// getOrReserve returns the session with this ID. If there is none, the caller is to open it, and then to call
// done. Meanwhile other callers wait, so that two clients which come at once get the same session.
func (l *liveSessions) getOrReserve(id string) (_ *engine, done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other := l.opening[id]; other != nil; other = l.opening[id] {
		l.mu.Unlock()
		<-other
		l.mu.Lock()
	}
	if e := l.engines[id]; e != nil {
		return e, nil
	}
	if l.opening == nil {
		l.opening = map[string]chan struct{}{}
	}
	opened := make(chan struct{})
	l.opening[id] = opened
	return nil, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.opening, id)
		close(opened)
	}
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
