package acpserver

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/engine"
)

// An attachment is the link between a session and one connection. It lasts when that connection
// loads the session again, and ends when the connection closes, or another moves or deletes the session.
type attachment struct {
	// notified is closed once the attachment has ended, and the editor has been told so.
	notified chan struct{}

	mu       sync.Mutex
	frontend sessionFrontend
	// session is the newest handle on it.
	session *engine.Session
	ended   bool
}

func newAttachment() *attachment { return &attachment{notified: make(chan struct{})} }

// swapFrontend makes next the session's frontend on this connection, and returns the previous one.
func (a *attachment) swapFrontend(next sessionFrontend) (previous sessionFrontend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	previous, a.frontend = a.frontend, next
	return previous
}

// lose ends the attachment because front has lost the session. It does nothing if this same
// connection has replaced it, by loading the session again.
func (a *attachment) lose(front sessionFrontend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.frontend != front || a.ended {
		return
	}
	a.ended = true
	go func() { // the session does not wait for one that has stopped reading
		front.lost()
		close(a.notified)
	}()
}

// end ends the attachment without telling the editor, whose connection is closing.
func (a *attachment) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ended {
		a.ended = true
		close(a.notified)
	}
}

func (a *attachment) setSession(s *engine.Session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session = s
}

// catchUp returns once the editor has been sent all that has happened so far, or has left the session.
func (a *attachment) catchUp() {
	a.mu.Lock()
	s := a.session
	a.mu.Unlock()
	s.CatchUp(context.Background())
}

// tell calls f with the session's frontend on this connection, if it has one.
func (a *attachment) tell(f func(sessionFrontend)) {
	a.mu.Lock()
	front := a.frontend
	a.mu.Unlock()
	if front != nil {
		f(front)
	}
}

func (a *attachment) hasEnded() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ended
}
