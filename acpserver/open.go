package acpserver

import (
	"context"
	"encoding/json"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/extension"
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
	Meta extension.OpenMeta `json:"_meta"`
}

func (p openParams) options() (engine.OpenOptions, error) {
	opts := engine.OpenOptions{Dir: p.Dir, MoreDirs: p.MoreDirs, Worktree: p.Meta.Worktree, Continue: p.Meta.Continue, Join: p.Meta.Join}
	if p.Dir == "" {
		return opts, jsonrpc.Errorf(jsonrpc.InvalidParams, "cwd is missing: give the project's absolute path")
	}
	for _, entry := range p.Servers {
		server := config.Server{Name: entry.Name, URL: entry.URL, SSE: entry.Type == "sse", Env: map[string]string{}, Headers: map[string]string{}}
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

func (p openParams) system(opts *engine.OpenOptions) error {
	if p.System == nil {
		return nil
	}
	opts.ReplaceSystem = p.System.Mode == "override"
	if !opts.ReplaceSystem && p.System.Mode != "append" {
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
	opts.System = strings.Join(texts, "\n\n")
	if opts.System == "" {
		return jsonrpc.Errorf(jsonrpc.InvalidParams, "systemPrompt.content is empty")
	}
	return nil
}

type openResult struct {
	ID      string                `json:"sessionId,omitempty"`
	Modes   *acp.SessionModeState `json:"modes,omitempty"`
	Options []configOption        `json:"configOptions"`
}

// An openMode says how a session is opened for the editor.
type openMode struct {
	resumed, replay bool
	// updatesFirst is set if updates precede the reply. Else they are held until
	// after it, when the editor knows the session.
	updatesFirst bool
	// dir is the folder of a resumed session, which need not be the editor's.
	dir string
}

func (h *handlers) newSession(ctx context.Context, p openParams) (handlerResult, error) {
	return h.open(p, openMode{}, func(opts engine.OpenOptions) (*engine.Session, error) { return h.registry.NewSession(ctx, opts) })
}

func (h *handlers) forkSession(ctx context.Context, p openParams) (handlerResult, error) {
	if p.Cursor != "" {
		return handlerResult{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "there is no cursor %q: belay forks whole sessions", p.Cursor)
	}
	return h.open(p, openMode{}, func(opts engine.OpenOptions) (*engine.Session, error) { return h.registry.Fork(ctx, p.SessionID, opts) })
}

func (h *handlers) loadSession(ctx context.Context, p openParams) (handlerResult, error) {
	return h.reopen(ctx, p, openMode{replay: true, updatesFirst: true})
}

func (h *handlers) resumeV1(ctx context.Context, p openParams) (handlerResult, error) {
	return h.reopen(ctx, p, openMode{})
}

// resumeV2 sends the session's state, and a replay if one is asked for, before its reply.
func (h *handlers) resumeV2(ctx context.Context, p openParams) (handlerResult, error) {
	replay := p.ReplayFrom != nil
	if replay && p.ReplayFrom.Type != "start" {
		return handlerResult{}, jsonrpc.Errorf(jsonrpc.InvalidParams, `replayFrom.type is "start", not %q`, p.ReplayFrom.Type)
	}
	return h.reopen(ctx, p, openMode{replay: replay, updatesFirst: true})
}

func (h *handlers) reopen(ctx context.Context, p openParams, how openMode) (handlerResult, error) {
	how.resumed = true
	how.dir = h.folderOf(ctx, p)
	return h.open(p, how, func(opts engine.OpenOptions) (*engine.Session, error) {
		return h.registry.Resume(ctx, p.SessionID, opts)
	})
}

// folderOf returns the folder in which a session will work once it is resumed.
func (h *handlers) folderOf(ctx context.Context, p openParams) string {
	info, _ := h.registry.Info(ctx, p.SessionID) // the resume fails alike
	if paths.IsGone(info.Dir) {
		return p.Dir
	}
	return info.Dir
}

// open gives a session a frontend, and adds it to the connection's.
func (h *handlers) open(p openParams, how openMode, open func(engine.OpenOptions) (*engine.Session, error)) (handlerResult, error) {
	opts, err := p.options()
	if err != nil {
		return handlerResult{}, err
	}
	front, attached := newSessionFrontend(h.editor, p, how), newAttachment()
	if how.resumed {
		attached = h.sessions.attachment(p.SessionID)
		opts.Previous, _ = h.sessions.get(p.SessionID) // mostly there is none
	}
	opts.Frontend, opts.Replay = front.bind(), how.replay
	if h.editor.inHost {
		opts.Frontend.Replaced, opts.Frontend.TooSlow = func() { attached.lose(front) }, h.editor.drop
	}
	before := attached.swapFrontend(front)
	s, err := open(opts)
	if err != nil {
		attached.swapFrontend(before)
		return handlerResult{}, err
	}
	attached.setSession(s)
	h.sessions.add(s, attached, p)
	var newID string
	if !how.resumed {
		newID = s.ID()
	}
	options := s.Options()
	return handlerResult{result: h.editor.encode.opened(newID, options), after: func() { front.opened(s, options) }}, nil
}

// resumeParams returns the params that resume this session as it was opened, without a replay.
func (p openParams) resumeParams(id string) json.RawMessage {
	p.SessionID, p.ReplayFrom, p.Cursor, p.Meta = id, nil, "", extension.OpenMeta{}
	params, _ := json.Marshal(p) // it came from JSON
	return params
}
