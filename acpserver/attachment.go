package acpserver

import (
	"sync"
	"time"
)

// An attachment is the link between a session and one connection. It lasts when that connection
// loads the session again, and ends when the connection closes or another takes the session over.
type attachment struct {
	// notified is closed once the attachment has ended, and the editor has been told so.
	notified chan struct{}

	mu       sync.Mutex
	frontend sessionFrontend
	ended    bool
}

func newAttachment() *attachment { return &attachment{notified: make(chan struct{})} }

// swapFrontend makes next the session's frontend on this connection, and returns the previous one.
func (a *attachment) swapFrontend(next sessionFrontend) (previous sessionFrontend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	previous, a.frontend = a.frontend, next
	return previous
}

// takenOver ends the attachment because front has been replaced. It does nothing if this same
// connection has replaced it, by loading the session again.
func (a *attachment) takenOver(front sessionFrontend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.frontend != front || a.ended {
		return
	}
	a.ended = true
	go func() { // the new client does not wait for one that has stopped reading
		front.replaced()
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

// shownUntil returns the time of the newest record that the editor has been sent, or zero.
func (a *attachment) shownUntil() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.frontend == nil {
		return time.Time{}
	}
	return a.frontend.shownUntil()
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
