package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/buildinfo"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/logging"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/protocol/surrogate"
)

// A conn is one process or one HTTP session of a server. mcp-go carries its
// messages and shakes hands. All else is raw JSON, because the typed client
// cannot start a task and loses the digits of large numbers.
type conn struct {
	server   *server
	wire     transport.Interface
	child    *child                // nil unless it is a process
	localErr atomic.Pointer[error] // why a Local ended
	// life ends when the connection is of no more use.
	life context.Context
	end  context.CancelFunc

	// These are set before the connection is shared.
	era     era
	version string
	caps    mcpgo.ServerCapabilities
	session string

	// needed counts the tasks that would be lost with the HTTP session.
	needed  atomic.Int64
	used    atomic.Int64 // when the last request was sent, in Unix nanoseconds
	watched subscriptions
	polls   chan struct{} // a slot for each open poll
	closing sync.Once
}

// dial starts the transport: a new one, or the HTTP session given.
func (s *server) dial(ctx context.Context, e era, restore httpSession) (*conn, error) {
	c := &conn{server: s, version: restore.Version, session: restore.ID, polls: make(chan struct{}, maxPolls)}
	c.life, c.end = context.WithCancel(s.set.life)
	var err error
	switch {
	case s.entry.Local != nil:
		c.wire = c.dialLocal()
	case e == sseEra:
		c.wire, err = c.dialSSE()
	case s.entry.URL != "":
		c.wire, err = c.dialHTTP(restore)
	default:
		c.wire, err = c.dialStdio()
	}
	if err != nil {
		c.end()
		return nil, err
	}
	c.wire.SetNotificationHandler(func(n mcpgo.JSONRPCNotification) {
		logging.Trace("from server "+s.entry.Name, n)
		c.notified(n)
	})
	if both, ok := c.wire.(transport.BidirectionalInterface); ok {
		both.SetRequestHandler(c.requested)
	}
	stop := context.AfterFunc(ctx, c.end) // SSE connects here
	err = c.wire.Start(c.life)
	if stop(); err != nil {
		c.close(s.set.life)
		return nil, cmp.Or(unauthorized(err), err)
	}
	return c, s.adopt(c)
}

func identity() mcpgo.Implementation {
	return mcpgo.Implementation{Name: "belay", Version: buildinfo.Version()}
}

func (s *server) capabilities(withTasks bool) mcpgo.ClientCapabilities {
	caps := mcpgo.ClientCapabilities{Elicitation: &mcpgo.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}}
	caps.Roots = &struct {
		ListChanged bool `json:"listChanged,omitempty"`
	}{}
	if !s.entry.Sampling.Off() {
		caps.Sampling = &mcpgo.SamplingCapability{Tools: &struct{}{}}
	}
	if withTasks {
		caps.Extensions = map[string]any{task.ExtensionID: struct{}{}}
	}
	return caps
}

func (c *conn) modern() bool { return mcpgo.IsModernProtocol(c.version) }

func (c *conn) hasExtension() bool {
	_, ok := c.caps.Extensions[task.ExtensionID]
	return ok
}

func (c *conn) alive() bool { return c.life.Err() == nil }

// A request is one message to the server.
type request struct {
	id     string
	method string
	params any
	// name is what the request is about: a tool or a task.
	name     string
	progress string      // the token, if progress is wanted
	tool     *mcpgo.Tool // set if some of its arguments go in headers too
}

// A server without sessions may see many clients' ids side by side.
var (
	idPrefix  = rand.Text()[:6] + "-"
	idCounter atomic.Int64
)

func newRequestID() string { return idPrefix + strconv.FormatInt(idCounter.Add(1), 10) }

// send returns the request's result. The server's refusal is a [*jsonrpc.Error].
func (c *conn) send(ctx context.Context, r request) (json.RawMessage, error) {
	params, err := c.withMeta(r)
	if err != nil {
		return nil, err
	}
	if r.id == "" {
		r.id = newRequestID()
	}
	c.used.Store(time.Now().UnixNano())
	if c.era == sseEra { // that transport leaves its requests waiting when it dies
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.life, cancel)()
	}
	message := transport.JSONRPCRequest{JSONRPC: mcpgo.JSONRPC_VERSION, ID: mcpgo.NewRequestId(r.id), Method: r.method, Params: surrogate.Replace(params)}
	logging.Trace("to server "+c.server.entry.Name, message)
	message.Header = c.headers(r, params)
	reply, err := c.wire.SendRequest(ctx, message)
	logging.Trace("from server "+c.server.entry.Name, reply)
	switch {
	case errors.Is(err, transport.ErrSessionTerminated):
		c.end()
		return nil, err
	case unauthorized(err) != nil:
		return nil, unauthorized(err)
	case err != nil && c.era == sseEra && !c.alive():
		return nil, transport.ErrTransportClosed
	case err != nil:
		return nil, err
	case reply.Error != nil:
		data, _ := json.Marshal(reply.Error.Data) // it was JSON a moment ago
		return nil, &jsonrpc.Error{Code: reply.Error.Code, Message: reply.Error.Message, Data: data}
	}
	return surrogate.Replace(reply.Result), nil
}

type requestMeta struct {
	Progress     string                    `json:"progressToken,omitempty"`
	Version      string                    `json:"io.modelcontextprotocol/protocolVersion,omitempty"`
	Client       *mcpgo.Implementation     `json:"io.modelcontextprotocol/clientInfo,omitempty"`
	Capabilities *mcpgo.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities,omitempty"`
}

func (c *conn) withMeta(r request) (json.RawMessage, error) {
	params, err := json.Marshal(r.params)
	if err != nil || r.progress == "" && !c.modern() {
		return params, err
	}
	meta := requestMeta{Progress: r.progress}
	if c.modern() {
		// "never" starts no task, but still follows one from before the setting.
		withTasks := r.method != "tools/call" || c.server.entry.TasksMode != config.TasksNever
		meta.Version, meta.Client, meta.Capabilities = c.version, new(identity()), new(c.server.capabilities(withTasks))
	}
	encoded, err := json.Marshal(meta)
	if len(params) > len("{}") {
		encoded = append(encoded, ',')
	}
	return append(append([]byte(`{"_meta":`), encoded...), params[1:]...), err
}

func (c *conn) headers(r request, params json.RawMessage) http.Header {
	if !c.modern() || c.server.entry.URL == "" {
		return nil
	}
	header := http.Header{mcpgo.HeaderMethod: {r.method}}
	if name, _ := mcpgo.EncodeHeaderValue(r.name); name != "" {
		header.Set(mcpgo.HeaderName, name)
	}
	for name, value := range mcpgo.GenerateParamHeaders(r.tool, params) {
		header.Set(name, value)
	}
	return header
}

// withdraw tells the server that the answer to a request is no longer wanted.
func (c *conn) withdraw(ctx context.Context, id string) error {
	n := mcpgo.JSONRPCNotification{JSONRPC: mcpgo.JSONRPC_VERSION}
	n.Method = "notifications/cancelled"
	n.Params.AdditionalFields = map[string]any{"requestId": id, "reason": "cancelled by the client"}
	return c.wire.SendNotification(ctx, n)
}

// explain finds the cause in err, and adds what the server's process said as it died.
func (c *conn) explain(err error) error {
	if refusal := unauthorized(err); refusal != nil {
		return refusal
	}
	if errors.Is(err, transport.ErrMessageTooLarge) {
		return errTooLong
	}
	if cause := c.localErr.Load(); cause != nil {
		return *cause
	}
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused || c.child == nil {
		return err
	}
	return c.child.explain(err)
}

func (c *conn) close(ctx context.Context) {
	if c.child != nil {
		// Outside the Once, so that a caller in a hurry can cut the grace short.
		c.child.stop(ctx)
	}
	c.closing.Do(func() {
		_ = c.wire.Close() // nothing is left to do about it
		c.end()
	})
}
