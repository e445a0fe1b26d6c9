package acpserver

import (
	"errors"
	"fmt"
	"maps"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/jsonrpc"
	"github.com/belay/belay/internal/view"
)

// openParams is the params of session/new, load and resume. It is not the SDK's
// type, which drops a server whose entry lacks an empty list.
type openParams struct {
	target
	Dir     string `json:"cwd"`
	Servers []struct {
		Type    string            `json:"type"`
		Name    string            `json:"name"`
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     []acp.EnvVariable `json:"env"`
		URL     string            `json:"url"`
		Headers []acp.HttpHeader  `json:"headers"`
	} `json:"mcpServers"`
}

func (p openParams) options(front *frontend) (agent.SessionOptions, error) {
	opts := agent.SessionOptions{Dir: p.Dir, Frontend: front.bind()}
	if p.Dir == "" {
		return opts, jsonrpc.Errorf(jsonrpc.InvalidParams, "cwd is missing: give the project's absolute path")
	}
	for _, entry := range p.Servers {
		server := agent.Server{Name: entry.Name, URL: entry.URL, SSE: entry.Type == "sse", Env: map[string]string{}, Headers: map[string]string{}}
		if entry.Command != "" {
			server.Command = append([]string{entry.Command}, entry.Args...)
		}
		for _, v := range entry.Env {
			server.Env[v.Name] = v.Value
		}
		for _, h := range entry.Headers {
			server.Headers[h.Name] = h.Value
		}
		opts.Servers = append(opts.Servers, server)
	}
	return opts, nil
}

func (c *conn) newSession(p openParams) (outcome, error) {
	front := newFrontend(c)
	opts, err := p.options(front)
	if err != nil {
		return outcome{}, err
	}
	s, err := c.agent.NewSession(c.life, opts)
	if err != nil {
		return outcome{}, err
	}
	return c.opened(s, front, acp.NewSessionResponse{SessionId: acp.SessionId(s.ID()), Modes: modes(s.Options()), ConfigOptions: configOptions(s.Options())}), nil
}

// loadSession sends the whole replay before its reply.
func (c *conn) loadSession(p openParams) (outcome, error) {
	front := newFrontend(c)
	front.release(p.SessionID)
	return c.reopen(p, front, true)
}

func (c *conn) resumeSession(p openParams) (outcome, error) {
	return c.reopen(p, newFrontend(c), false)
}

func (c *conn) reopen(p openParams, front *frontend, replay bool) (outcome, error) {
	opts, err := p.options(front)
	if err != nil {
		return outcome{}, err
	}
	opts.Replay = replay
	front.replaying.Store(replay)
	s, err := c.agent.Resume(c.life, p.SessionID, opts)
	front.replaying.Store(false)
	if err != nil {
		return outcome{}, err
	}
	return c.opened(s, front, acp.ResumeSessionResponse{Modes: modes(s.Options()), ConfigOptions: configOptions(s.Options())}), nil
}

// opened registers a session. Its updates follow the reply, before which the
// editor does not know the session.
func (c *conn) opened(s *agent.Session, front *frontend, result any) outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessions[s.ID()], c.known[s.ID()] = s, true
	delete(c.closed, s.ID())
	return outcome{result: result, after: func() {
		front.release(s.ID())
		front.follow(s)
	}}
}

func (c *conn) session(id string) (*agent.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.sessions[id]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w is open here: %q", agent.ErrNotFound, id)
}

// remove returns the session if it is open, and whether it ever was.
func (c *conn) remove(id string) (s *agent.Session, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s = c.sessions[id]
	delete(c.sessions, id)
	return s, c.known[id]
}

// closeSession can be repeated.
func (c *conn) closeSession(p target) (outcome, error) {
	s, known := c.remove(p.SessionID)
	var err error
	if s != nil {
		err = s.Close(c.life)
		c.keepUntilGone(s)
	} else if !known {
		_, err = c.agent.Info(c.life, p.SessionID)
	}
	return outcome{}, err
}

// keepUntilGone remembers a closed session while its tasks keep it up, so that
// it is detached beside the open ones when the editor goes.
func (c *conn) keepUntilGone(s *agent.Session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed[s.ID()] = s
	maps.DeleteFunc(c.closed, func(_ string, s *agent.Session) bool {
		select {
		case <-s.Done():
			return true
		default:
			return false
		}
	})
}

// deleteSession can be repeated.
func (c *conn) deleteSession(p target) (outcome, error) {
	c.remove(p.SessionID)
	if err := c.agent.Delete(c.life, p.SessionID); !errors.Is(err, agent.ErrNotFound) {
		return outcome{}, err
	}
	return outcome{}, nil
}

func (c *conn) listSessions(p acp.ListSessionsRequest) (outcome, error) {
	page, next, err := c.agent.Sessions(c.life, orZero(p.Cwd), orZero(p.Cursor))
	list := acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}, NextCursor: orNil(next)}
	for _, info := range page {
		list.Sessions = append(list.Sessions, acp.SessionInfo{
			SessionId: acp.SessionId(info.ID), Cwd: info.Dir, Title: orNil(view.Line(info.Title)),
			UpdatedAt: new(info.Updated.UTC().Format("2006-01-02T15:04:05.000Z07:00")),
		})
	}
	return outcome{result: list}, err
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func orNil[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}
