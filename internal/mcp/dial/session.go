package dial

import (
	"time"

	"github.com/belay/belay/internal/lifetime"
)

// A Session identifies a legacy HTTP session, so that it can be rejoined. A legacy server's tasks may be
// bound to it.
type Session struct {
	ID      string `json:"session,omitempty"`
	Version string `json:"version,omitempty"`
}

// rejoinedLinger is how long a rejoined session stays open without a task. Its tasks are re-attached one
// by one, and ending it after the first would lose the rest.
const rejoinedLinger = time.Minute

// Rejoin returns a connection on a stored session. Only the first request shows whether the server still
// knows the session.
func (d *Dialer) Rejoin(stored Session) (*Conn, error) {
	d.rejoining.Lock()
	defer d.rejoining.Unlock()
	if c := d.findSession(stored.ID); c != nil {
		c.MarkUsed()
		return c, nil
	}
	c, err := d.start(d.work.Context(), legacyMode, stored)
	if err != nil {
		return nil, err
	}
	c.MarkUsed()
	d.work.TryGo(func() { d.endWhenUnused(c) })
	return c, nil
}

func (d *Dialer) endWhenUnused(c *Conn) {
	for lifetime.Sleep(c.life, rejoinedLinger) {
		d.rejoining.Lock()
		if c.tasks.Load() == 0 && c.IdleFor() >= rejoinedLinger {
			c.end()
		}
		d.rejoining.Unlock()
	}
}

func (d *Dialer) findSession(id string) *Conn {
	d.mu.Lock()
	defer d.mu.Unlock()
	for c, known := range d.open {
		if known == id && c.Alive() {
			return c
		}
	}
	return nil
}

// noteSession lets Rejoin find a connection whose handshake is done.
func (d *Dialer) noteSession(c *Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, open := d.open[c]; open {
		d.open[c] = c.session
	}
}
