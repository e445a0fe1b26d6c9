package mcp

import (
	"cmp"
	"context"
	"sync"

	"github.com/belay/belay/internal/mcp/dial"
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
		probing.Go(func() { _ = srv.Connect(ctx) }) // Status has the error
	}
	probing.Wait()
}

func (s *Client) status() view.Server {
	now := s.supervisor.State()
	v := view.Server{Name: s.entry.Name, State: "failed", Transport: transportName(s.entry, now.Conn)}
	switch {
	case s.entry.Disabled:
		v.State = "disabled"
	case now.BreakerOpen:
		v.State = "resting"
	case now.Up:
		v.State, v.Version, v.Tasks = "connected", now.Conn.Version(), taskSupport(now.Conn)
	case now.Connecting:
		v.State = "connecting"
	case now.LastErr == nil:
		v.State = "not connected"
	}
	for _, l := range s.Offers().Tools {
		v.Tools = append(v.Tools, l.Name)
	}
	if err := cmp.Or(now.LastErr, s.entry.Err); err != nil && !s.entry.Disabled {
		v.Error = redact.String(err.Error())
	}
	return v
}

func transportName(entry Entry, c *dial.Conn) string {
	switch {
	case entry.Local != nil:
		return "built in"
	case entry.URL == "":
		return "stdio"
	case entry.SSE || c != nil && c.IsSSE():
		return "sse"
	}
	return "http"
}

func taskSupport(c *dial.Conn) string {
	switch {
	case c.Modern() && c.HasExtension():
		return "extension"
	case !c.Modern() && c.Capabilities().Tasks != nil:
		return "core"
	}
	return "none"
}
