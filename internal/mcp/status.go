package mcp

import (
	"cmp"
	"context"
	"sync"

	"github.com/sony/gobreaker/v2"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
)

// Status describes each server, by name.
func (s *Set) Status() []view.Server {
	var all []view.Server
	for _, srv := range s.entries() {
		all = append(all, srv.status())
	}
	return all
}

// Probe connects to the servers that are enabled, and waits for all of them.
func (s *Set) Probe(ctx context.Context) {
	var probing sync.WaitGroup
	for _, srv := range s.servers() {
		probing.Go(func() { _, _ = srv.connect(ctx) }) // Status has the error
	}
	probing.Wait()
}

func (s *server) status() view.Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := view.Server{Name: s.entry.Name, State: "failed", Transport: s.transport()}
	switch {
	case s.entry.Disabled:
		v.State = "disabled"
	case s.breaker.State() == gobreaker.StateOpen:
		v.State = "resting"
	case s.up():
		v.State, v.Version, v.Tasks = "connected", s.conn.version, s.conn.taskSupport()
	case s.dialing != nil:
		v.State = "connecting"
	case s.lastErr == nil:
		v.State = "not connected"
	}
	for _, l := range s.offers.tools {
		v.Tools = append(v.Tools, l.Name)
	}
	if err := cmp.Or(s.lastErr, s.entry.Err); err != nil && !s.entry.Disabled {
		v.Error = redact.String(err.Error())
	}
	return v
}

// transport needs s.mu.
func (s *server) transport() string {
	switch {
	case s.entry.Local != nil:
		return "built in"
	case s.entry.URL == "":
		return "stdio"
	case s.entry.SSE || s.conn != nil && s.conn.era == sseEra:
		return "sse"
	}
	return "http"
}

func (c *conn) taskSupport() string {
	switch {
	case c.modern() && c.hasExtension():
		return "extension"
	case !c.modern() && c.caps.Tasks != nil:
		return "core"
	}
	return "none"
}
