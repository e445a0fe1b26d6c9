package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Source marks the handles of MCP tasks.
const Source = "mcp"

// detail is the stored form of a handle's Detail.
type detail struct {
	Dialect task.Dialect `json:"dialect"`
	dial.Session
	// Address lets a terminal reach a server that only an editor has named.
	Address *address `json:"address,omitempty"`
}

type address struct {
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
}

func (s *Client) handle(id string, dialect task.Dialect, conn *dial.Conn) session.Handle {
	d := detail{Dialect: dialect, Session: conn.Session()}
	if e := s.entry; e.FromEditor && !mayHoldSecret(e.Server) {
		d.Address = &address{Command: e.Command, Env: e.Env, URL: e.URL}
	}
	data, _ := json.Marshal(d) // strings cannot fail
	return session.Handle{Source: Source, Server: s.entry.Name, TaskID: id, Portable: s.entry.URL != "", Detail: data}
}

// mayHoldSecret errs toward true, because an address is stored unencrypted.
func mayHoldSecret(e config.Server) bool {
	if u, err := url.Parse(e.URL); err != nil || u.User != nil || u.RawQuery != "" || len(e.Headers) > 0 {
		return true
	}
	words := slices.Concat(e.Command, slices.Collect(maps.Values(e.Env)))
	return slices.ContainsFunc(slices.Collect(maps.Keys(e.Env)), redact.Sensitive) || slices.ContainsFunc(words, func(word string) bool {
		return strings.HasPrefix(word, "-") && redact.Sensitive(word) || strings.Contains(word, "://") && strings.Contains(word, "@") || redact.String(word) != word
	})
}

// Reattach returns the function that follows a stored task. It never runs the
// call again. It fails if nothing says where the task's server is.
func (s *Set) Reattach(h session.Handle) (tool.Func, error) {
	var d detail
	if err := json.Unmarshal(h.Detail, &d); err != nil {
		return nil, fmt.Errorf("read the handle of task %q: %w", h.TaskID, err)
	}
	srv := s.serverFor(h.Server, d.Address)
	if srv == nil {
		return nil, fmt.Errorf("MCP server %q is disabled, or in neither the settings nor the editor's list", h.Server)
	}
	return func(ctx context.Context, toolCall tool.Call) (tool.Result, error) {
		c, done := srv.newCall(ctx, toolCall)
		defer done()
		var conn *dial.Conn
		if d.ID != "" && srv.entry.URL != "" {
			conn, _ = srv.dialer.Rejoin(d.Session) // without it, a new session is tried
		}
		return c.follow(ctx, h.TaskID, d.Dialect, conn, task.Status{})
	}, nil
}

func (s *Set) serverFor(name string, at *address) *Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if srv := s.offered[name]; srv != nil && !srv.entry.Disabled {
		return srv
	}
	if at == nil {
		return nil
	}
	e := Entry{Server: config.Server{Name: name, Command: at.Command, Env: at.Env, URL: at.URL}, FromEditor: true}
	for _, srv := range s.unlisted {
		if reflect.DeepEqual(srv.entry, e) {
			return srv
		}
	}
	srv := s.newClient(e)
	s.unlisted = append(s.unlisted, srv)
	return srv
}
