package mcp

import (
	"sync"
	"time"
)

// An idleTimer expires when a call has made no progress for too long. It is paused while the user is being
// asked.
type idleTimer struct {
	mu     sync.Mutex
	timer  *time.Timer // nil while no request is open
	limit  time.Duration
	pauses int
}

func (t *idleTimer) start(limit time.Duration, expired func()) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer, t.limit = time.AfterFunc(limit, expired), limit
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.timer.Stop()
		t.timer = nil
	}
}

// pause stops the timer until resume has been called as often.
func (t *idleTimer) pause() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pauses++
	if t.timer != nil {
		t.timer.Stop()
	}
}

func (t *idleTimer) resume() {
	t.mu.Lock()
	t.pauses--
	t.mu.Unlock()
	t.restart()
}

// restart gives the call its whole limit again.
func (t *idleTimer) restart() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil && t.pauses == 0 {
		t.timer.Reset(t.limit)
	}
}
