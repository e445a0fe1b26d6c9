package calls

import (
	"math"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

const (
	// meterInterval is the least time between two statuses of one call: no one
	// reads faster, however fast a server reports.
	meterInterval = 150 * time.Millisecond
	maxMessage    = 1 << 10
	maxOutput     = 4 << 10
)

// A meter holds a call's newest progress until it is due to be shown.
type meter struct {
	mu     sync.Mutex
	newest session.Progress
	due    *time.Timer // set while newest has not been shown
	shown  time.Time
}

func (c *call) Report(p session.Progress) {
	m := &c.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.newest = p; m.due == nil {
		m.due = time.AfterFunc(meterInterval-time.Since(m.shown), func() { c.journal.Update(c.flushProgress) })
	}
}

// take returns the progress that waits, if any does.
func (m *meter) take() (session.Progress, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.due == nil {
		return session.Progress{}, false
	}
	m.due.Stop()
	m.due, m.shown = nil, time.Now()
	return m.newest, true
}

// quietFor reports whether nothing was shown for so long, and then counts now as shown.
func (m *meter) quietFor(d time.Duration) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	quiet := m.due == nil && time.Since(m.shown) >= d
	if quiet {
		m.shown = time.Now()
	}
	return quiet
}

func (c *call) flushProgress(tx *journal.Tx) {
	p, ok := c.meter.take()
	open, own := tx.State.Call(c.id), c.state.In(tx)
	if !ok || open == nil || c.calls.state.In(tx).running[c.id] == nil {
		return
	}
	if own.awaitingFirstStatus {
		own.awaitingFirstStatus = false
		tx.Wake()
	}
	p = Tidy(p)
	own.replayAnswers = own.replayAnswers && p.State != session.Working
	if p == open.Progress {
		return
	}
	status := session.TaskStatus{Call: c.id, Progress: p}
	// The older a call, the more seldom its progress is logged: an hour of
	// ticks leaves under a hundred events.
	if p.State != open.Progress.State || time.Since(own.logged) > max(time.Second, time.Since(open.Started)/10) {
		own.logged = time.Now()
		tx.Record(status)
	} else {
		tx.Publish(status)
	}
}

// Tidy makes progress fit to be stored: short, without secrets, and in numbers
// that JSON has.
func Tidy(p session.Progress) session.Progress {
	if p.State == "" || p.State.Ended() { // only a result ends a call
		p.State = session.Working
	}
	if sum := p.Done + p.Total; math.IsNaN(sum) || math.IsInf(sum, 0) {
		p.Done, p.Total = 0, 0
	}
	p.Message, p.Output = redact.String(p.Message), redact.String(p.Output)
	p.Message = plaintext.Head(p.Message, maxMessage)
	p.Output = plaintext.Tail(p.Output, maxOutput)
	return p
}
