package fold

import (
	"time"

	"github.com/belay/belay/session"
)

// KeepAlive is the purpose of a [session.SideRequest] that only keeps the provider's cache alive.
const KeepAlive = "keep-alive"

// CacheUse says how a session has used its providers' prompt caches.
type CacheUse struct {
	// Usage adds up all requests but those that have kept a cache alive. KeepAliveCost is what those have cost.
	Usage         session.Usage
	KeepAliveCost float64
	// Model has written the last reply, and its cache was last used At.
	Model string
	At    time.Time
}

func (c *CacheUse) apply(r session.Record) {
	switch e := r.Event.(type) {
	case session.StepEnd:
		c.Usage, c.Model, c.At = c.Usage.Plus(e.Usage), e.Model, r.At
	case session.SideRequest:
		if e.Purpose == KeepAlive {
			c.KeepAliveCost, c.At = c.KeepAliveCost+e.Cost, r.At
		} else {
			c.Usage = c.Usage.Plus(e.Usage)
		}
	}
}

// IsWarm reports whether a model's cache, which lasts for life, is likely to hold the history now.
func (c *CacheUse) IsWarm(model string, life time.Duration) bool {
	// Round drops the monotonic clock, which may stand still while the machine sleeps.
	return c.Model == model && time.Since(c.At.Round(0)) < life
}
