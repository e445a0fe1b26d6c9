package agent

import (
	"log/slog"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal/fold"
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

	logged time.Time // guarded by Session.mu
}

func (c *call) Report(p session.Progress) {
	m := &c.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.newest = p; m.due == nil {
		m.due = time.AfterFunc(meterInterval-time.Since(m.shown), func() { c.session.locked(c.flushProgress) })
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

// flushProgress needs Session.mu.
func (c *call) flushProgress() {
	s := c.session
	p, ok := c.meter.take()
	open := s.state.Call(c.id)
	if !ok || open == nil || s.running[c.id] == nil {
		return
	}
	if c.unheard {
		c.unheard = false
		s.wake()
	}
	p = tidy(p)
	c.owed = c.owed && p.State != session.Working
	if p == open.Progress {
		return
	}
	status := session.TaskStatus{Call: c.id, Progress: p}
	// The older a call, the more seldom its progress is logged: an hour of
	// ticks leaves under a hundred events.
	if p.State != open.Progress.State || time.Since(c.meter.logged) > max(time.Second, time.Since(open.Started)/10) {
		c.meter.logged = time.Now()
		s.record(status)
	} else {
		s.publish(session.Record{At: time.Now(), Event: status})
	}
}

// tidy makes progress fit to be stored: short, without secrets, and in numbers
// that JSON has.
func tidy(p session.Progress) session.Progress {
	if p.State == "" || p.State.Ended() { // only a result ends a call
		p.State = session.Working
	}
	if sum := p.Done + p.Total; math.IsNaN(sum) || math.IsInf(sum, 0) {
		p.Done, p.Total = 0, 0
	}
	p.Message, p.Output = redact.String(p.Message), redact.String(p.Output)
	p.Message = strings.ToValidUTF8(p.Message[:min(len(p.Message), maxMessage)], "")
	p.Output = strings.ToValidUTF8(p.Output[max(0, len(p.Output)-maxOutput):], "")
	return p
}

// tickInterval is how often running calls are looked after.
const tickInterval = 500 * time.Millisecond

// tick runs while any call does. It keeps the elapsed times current, and
// carries out the cancellations that other processes ask for.
func (s *Session) tick() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for more := true; more; {
		select {
		case <-ticker.C:
		case <-s.life.Done():
			return
		}
		ids, err := s.log.CancelRequests(s.life)
		if err != nil && s.life.Err() == nil {
			slog.Warn("requests to cancel tasks cannot be read", "session", s.id, "error", err)
		}
		s.locked(func() {
			for _, id := range ids {
				if open := s.state.Call(id); open != nil && s.life.Err() == nil && s.canCancel(open) {
					_ = s.commit(s.abort(open, byUser)) // it is asked again
				}
			}
			s.showElapsed()
			more = len(s.running) > 0
			s.ticking = more
		})
	}
}

// canCancel is false while a task's server is not known, so that the request
// stays for a process that knows it. It needs s.mu.
func (s *Session) canCancel(open *fold.OpenCall) bool {
	_, err := s.resolve(open.Handle)
	return err == nil || !open.HasHandle()
}

// showElapsed repeats the status of calls that have been quiet: every second at
// first, and more seldom as they age or crowd. It needs s.mu.
func (s *Session) showElapsed() {
	now := time.Now()
	crowd := time.Duration(len(s.running)) * 50 * time.Millisecond
	for id, c := range s.running {
		open := s.state.Call(id)
		if open == nil || open.Unawaited() { // no one counts a dev server's seconds
			continue
		}
		every := max(time.Second-tickInterval/2, crowd, min(now.Sub(open.Started)/60, 30*time.Second))
		c.meter.mu.Lock()
		quiet := c.meter.due == nil && now.Sub(c.meter.shown) >= every
		if quiet {
			c.meter.shown = now
		}
		c.meter.mu.Unlock()
		if quiet {
			s.show(session.Record{At: now, Event: session.TaskStatus{Call: id, Progress: open.Progress}})
		}
	}
}
