package acpserver

import (
	"sync"
	"time"
)

// A tenure is the time for which a session is one connection's. It lasts through that
// connection's own loads, and ends when it goes or another takes the session over.
type tenure struct {
	// over is closed once the editor has been told of the end.
	over chan struct{}

	mu    sync.Mutex
	front face
	ended bool
}

func newTenure() *tenure { return &tenure{over: make(chan struct{})} }

// pass names the session's next face on this connection, and returns the last.
func (t *tenure) pass(next face) (last face) {
	t.mu.Lock()
	defer t.mu.Unlock()
	last, t.front = t.front, next
	return last
}

// lose ends the tenure, unless front has only made way for the next on its connection.
func (t *tenure) lose(front face) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.front != front || t.ended {
		return
	}
	t.ended = true
	go func() { // the new client does not wait for one that has stopped reading
		front.replaced()
		close(t.over)
	}()
}

// end is for a connection that goes.
func (t *tenure) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.ended = true
		close(t.over)
	}
}

// shownUntil is the time of the newest record that the connection has got, or zero.
func (t *tenure) shownUntil() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.front == nil {
		return time.Time{}
	}
	return t.front.shownUntil()
}

func (t *tenure) hasEnded() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ended
}
