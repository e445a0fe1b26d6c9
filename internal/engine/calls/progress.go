package calls

import (
	"math"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

const (
	// throttleInterval is the least time between two statuses of one call: no one
	// reads faster, however fast a server reports.
	throttleInterval = 150 * time.Millisecond
	maxMessage       = 1 << 10
	maxOutput        = 4 << 10
)

// A throttle holds a call's newest progress until it is due to be shown.
type throttle struct {
	mu     sync.Mutex
	newest session.Progress
	due    *time.Timer // set while newest has not been shown
	shown  time.Time
}

func (c *call) Report(p session.Progress) {
	t := &c.throttle
	t.mu.Lock()
	defer t.mu.Unlock()
	t.newest = p
	if t.due == nil {
		t.due = time.AfterFunc(throttleInterval-time.Since(t.shown), func() { c.journal.Update(c.flushProgress) })
	}
}

// take returns the progress that waits, if any does.
func (t *throttle) take() (session.Progress, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.due == nil {
		return session.Progress{}, false
	}
	t.due.Stop()
	t.due, t.shown = nil, time.Now()
	return t.newest, true
}

// quietFor reports whether nothing was shown for so long, and then counts now as shown.
func (t *throttle) quietFor(d time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	quiet := t.due == nil && time.Since(t.shown) >= d
	if quiet {
		t.shown = time.Now()
	}
	return quiet
}

func (c *call) flushProgress(tx *journal.Tx) {
	p, ok := c.throttle.take()
	open, own := tx.State.Call(c.id), c.state.In(tx)
	if !ok || open == nil || c.calls.state.In(tx).running[c.id] == nil {
		return
	}
	if own.awaitingFirstStatus {
		own.awaitingFirstStatus = false
		tx.Wake()
	}
	p = SanitizeProgress(p)
	own.replayAnswers = own.replayAnswers && p.State != session.Working
	if p == open.Progress {
		return
	}
	own.silence.reset()
	status := session.TaskStatus{Call: c.id, Progress: p}
	// The older a call, the less often its progress is logged: an hour of
	// ticks leaves under a hundred events.
	if p.State != open.Progress.State || time.Since(own.logged) > max(time.Second, time.Since(open.Started)/10) {
		own.logged = time.Now()
		tx.Record(status)
	} else {
		tx.Publish(status)
	}
}

// SanitizeProgress makes progress fit to be stored: short, without secrets, and without NaN
// or infinity, which JSON lacks.
func SanitizeProgress(p session.Progress) session.Progress {
	if p.State == "" || p.State.Ended() { // only a result ends a call
		p.State = session.Working
	}
	if sum := p.Done + p.Total; math.IsNaN(sum) || math.IsInf(sum, 0) {
		p.Done, p.Total = 0, 0
	}
	if p.Message != "" && strings.HasSuffix(p.Output, p.Message) { // it is a line without an end yet
		p.Message = redact.MaskGrowing(p.Message, 0)
	}
	p.Message, p.Output = redact.String(redact.Mask(p.Message)), redact.String(redact.MaskGrowing(p.Output, 0))
	p.Message = plaintext.Head(p.Message, maxMessage)
	p.Output = plaintext.Tail(p.Output, maxOutput)
	return p
}
