package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/logging"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/protocol/surrogate"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// callKey finds the call in the context of a request that came on its HTTP stream.
type callKey struct{}

// requested answers a request that an old-era server sends.
func (c *conn) requested(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	logging.Trace("from server "+c.server.entry.Name, r)
	result, err := c.answer(ctx, r)
	if ctx.Err() != nil {
		return nil, nil // no answer, so that the task still asks after a restart
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return transport.NewJSONRPCErrorResponse(r.ID, refusal.Code, refusal.Message, nil), nil
	}
	if err != nil {
		return nil, nil // the call was cancelled or detached
	}
	return transport.NewJSONRPCResultResponse(r.ID, surrogate.Replace(result)), nil
}

func (c *conn) answer(ctx context.Context, r transport.JSONRPCRequest) (json.RawMessage, error) {
	switch r.Method {
	case "ping":
		return json.RawMessage("{}"), nil
	case "roots/list":
		return c.server.roots()
	case "elicitation/create", "sampling/createMessage":
	default:
		return nil, notOffered(r.Method)
	}
	params, _ := json.Marshal(r.Params) // it was JSON a moment ago
	asker := c.server.asker(ctx, params)
	if asker == nil {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, "belay takes %s only during a tool call", r.Method)
	}
	// These requests have no key of their own that would outlast a restart.
	sum := sha256.Sum256(params)
	return asker.Answer(ctx, hex.EncodeToString(sum[:6]), task.Request{Method: r.Method, Params: params})
}

// asker finds the call that a server's request belongs to. On stdio, a plain
// call's requests say nothing of it, and any call that waits must do.
func (s *server) asker(ctx context.Context, params json.RawMessage) *call {
	var p struct {
		Meta struct {
			Related task.Params `json:"io.modelcontextprotocol/related-task"`
		} `json:"_meta"`
	}
	_ = json.Unmarshal(params, &p) // then there is no related task
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.tasks[p.Meta.Related.TaskID]; c != nil {
		return c
	}
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c
	}
	var found *call
	for _, c := range s.calls {
		if found == nil || c.listening > found.listening {
			found = c
		}
	}
	return found
}

// Each question is stored and opens a dialog, so a call may not flood the user.
const (
	maxAsking   = 32
	maxQuestion = 1 << 20
)

// Answer implements [task.Peer].
func (c *call) Answer(ctx context.Context, key string, r task.Request) (json.RawMessage, error) {
	defer c.asking.Add(-1)
	if c.asking.Add(1) > maxAsking {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, "belay takes at most %d requests of one call at a time", maxAsking)
	}
	c.clock.hold(+1)
	defer c.clock.hold(-1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	switch r.Method {
	case "elicitation/create":
		return c.elicit(ctx, key, r)
	case "sampling/createMessage":
		return c.sample(ctx, r.Params)
	case "roots/list":
		return c.server.roots()
	}
	return nil, notOffered(r.Method)
}

func notOffered(method string) error {
	return jsonrpc.Errorf(jsonrpc.MethodNotFound, "belay does not offer %s", method)
}

func (s *server) roots() (json.RawMessage, error) {
	var result mcpgo.ListRootsResult
	dirs := []string{s.set.host.Dir}
	if more := s.set.host.MoreDirs; more != nil {
		dirs = append(dirs, more()...)
	}
	for _, dir := range dirs {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
		result.Roots = append(result.Roots, mcpgo.Root{URI: uri.String(), Name: filepath.Base(dir)})
	}
	return json.Marshal(result)
}

// isPage reports whether an address is a web page's, and reads as what it is. An
// editor hands other schemes to whichever program claims them.
func isPage(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && redact.Visible(address) == address
}

func (c *call) elicit(ctx context.Context, key string, r task.Request) (json.RawMessage, error) {
	if len(r.Params) > maxQuestion {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "the question is longer than the limit of %d MiB", maxQuestion>>20)
	}
	p, err := jsonrpc.DecodeParams[struct {
		Message string          `json:"message"`
		Schema  json.RawMessage `json:"requestedSchema"`
		URL     string          `json:"url"`
	}](r.Params)
	if err != nil {
		return nil, err
	}
	if p.URL != "" && !isPage(p.URL) {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "belay sends the user to only http and https addresses")
	}
	answer, err := c.link.Ask(ctx, session.Question{Key: key, Message: p.Message, Schema: p.Schema, URL: p.URL})
	if err != nil {
		return nil, err
	}
	if answer.Verdict == session.Accepted && p.URL == "" {
		answer.Content = form.Parse(p.Schema).WithDefaults(answer.Content)
	}
	return json.Marshal(struct {
		Action  session.Verdict `json:"action"`
		Content json.RawMessage `json:"content,omitempty"`
	}{answer.Verdict, answer.Content})
}
