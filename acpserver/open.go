package acpserver

import (
	"context"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// openParams is the params of session/new, load, resume and fork. It is not the SDK's
// type, which drops a server whose entry lacks an empty list.
type openParams struct {
	target
	Dir      string   `json:"cwd"`
	MoreDirs []string `json:"additionalDirectories"`
	System   *struct {
		Mode    string        `json:"mode"`
		Content []block.Block `json:"content"`
	} `json:"systemPrompt"`
	ReplayFrom *struct {
		Type string `json:"type"`
	} `json:"replayFrom"`
	Cursor  string `json:"cursorId"`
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
	opts := agent.SessionOptions{Dir: p.Dir, MoreDirs: p.MoreDirs, Frontend: front.bind()}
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
	err := p.system(&opts)
	return opts, err
}

func (p openParams) system(opts *agent.SessionOptions) error {
	if p.System == nil {
		return nil
	}
	if opts.ReplaceSystem = p.System.Mode == "override"; !opts.ReplaceSystem && p.System.Mode != "append" {
		return jsonrpc.Errorf(jsonrpc.InvalidParams, "systemPrompt.mode is append or override, not %q", p.System.Mode)
	}
	var texts []string
	for _, b := range p.System.Content {
		part, err := b.Part()
		if err != nil || part.Type != session.TextPart {
			return jsonrpc.Errorf(jsonrpc.InvalidParams, "systemPrompt.content takes only text")
		}
		texts = append(texts, part.Text)
	}
	if opts.System = strings.Join(texts, "\n\n"); opts.System == "" {
		return jsonrpc.Errorf(jsonrpc.InvalidParams, "systemPrompt.content is empty")
	}
	return nil
}

type openResult struct {
	ID      string                `json:"sessionId,omitempty"`
	Modes   *acp.SessionModeState `json:"modes,omitempty"`
	Options []configOption        `json:"configOptions"`
}

func (c *conn) newSession(ctx context.Context, p openParams) (outcome, error) {
	return c.open(p, newFrontend(c), func(opts agent.SessionOptions) (*agent.Session, error) { return c.agent.NewSession(ctx, opts) })
}

func (c *conn) forkSession(ctx context.Context, p openParams) (outcome, error) {
	if p.Cursor != "" {
		return outcome{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "there is no cursor %q: belay forks whole sessions", p.Cursor)
	}
	return c.open(p, newFrontend(c), func(opts agent.SessionOptions) (*agent.Session, error) { return c.agent.Fork(ctx, p.SessionID, opts) })
}

func (c *conn) loadSession(ctx context.Context, p openParams) (outcome, error) {
	return c.reopen(ctx, p, true)
}

func (c *conn) resumeSession(ctx context.Context, p openParams) (outcome, error) {
	replay := c.can.v2 && p.ReplayFrom != nil
	if replay && p.ReplayFrom.Type != "start" {
		return outcome{}, jsonrpc.Errorf(jsonrpc.InvalidParams, `replayFrom.type is "start", not %q`, p.ReplayFrom.Type)
	}
	return c.reopen(ctx, p, replay)
}

// reopen sends a replay, and in v2 the session's state, before its reply.
func (c *conn) reopen(ctx context.Context, p openParams, replay bool) (outcome, error) {
	front := newFrontend(c)
	if front.replaying, front.resumed = replay, true; replay || c.can.v2 {
		front.release(p.SessionID)
	}
	return c.open(p, front, func(opts agent.SessionOptions) (*agent.Session, error) {
		opts.Replay = replay
		return c.agent.Resume(ctx, p.SessionID, opts)
	})
}

// open registers a session. Updates that were held follow the reply, before
// which the editor does not know the session.
func (c *conn) open(p openParams, front *frontend, open func(agent.SessionOptions) (*agent.Session, error)) (outcome, error) {
	front.dir = p.Dir
	opts, err := p.options(front)
	if err != nil {
		return outcome{}, err
	}
	s, err := open(opts)
	if err != nil {
		return outcome{}, err
	}
	options := s.Options()
	result := openResult{Options: c.configOptions(options)}
	if !front.resumed {
		result.ID = s.ID()
	}
	if !c.can.v2 {
		result.Modes = modes(options)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessions[s.ID()], c.known[s.ID()] = s, true
	delete(c.closed, s.ID())
	return outcome{result: result, after: func() {
		front.release(s.ID())
		front.follow(s, options)
	}}, nil
}
