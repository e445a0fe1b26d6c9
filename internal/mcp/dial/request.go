package dial

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/logging"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A Request is one message to the server.
type Request struct {
	// ID may be left empty, unless the request is to be withdrawn.
	ID     string
	Method string
	Params any
	// Name is what the request is about: a tool or a task.
	Name     string
	Progress string      // the token, if progress is wanted
	Tool     *mcpgo.Tool // set if some of its arguments go in headers too
}

// maxPolls bounds a connection's open polls, so that a thousand tasks that are
// due together do not open a thousand sockets.
const maxPolls = 32

// Send returns the request's result. The server's refusal is a [*jsonrpc.Error].
func (c *Conn) Send(ctx context.Context, r Request) (json.RawMessage, error) {
	params, err := c.withMeta(r)
	if err != nil {
		return nil, err
	}
	if r.ID == "" {
		r.ID = NewRequestID()
	}
	if r.Method == "tasks/get" {
		select {
		case c.polls <- struct{}{}:
			defer func() { <-c.polls }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.MarkUsed()
	if c.IsSSE() { // that transport leaves its requests waiting when it dies
		var cancel context.CancelFunc
		ctx, cancel = lifetime.Either(ctx, c.life)
		defer cancel()
	}
	message := transport.JSONRPCRequest{JSONRPC: mcpgo.JSONRPC_VERSION, ID: mcpgo.NewRequestId(r.ID), Method: r.Method, Params: plaintext.ReplaceSurrogates(params)}
	logging.Trace("to server "+c.entry.Name, message)
	message.Header = c.headers(r, params)
	var sent delivery
	reply, err := c.wire.SendRequest(context.WithValue(ctx, deliveryKey{}, &sent), message)
	logging.Trace("from server "+c.entry.Name, reply)
	switch {
	case errors.Is(err, ErrSessionEnded):
		c.end()
		if sent.accepted.Load() { // the session ended while the reply's stream was being resumed
			return nil, err
		}
		return nil, fmt.Errorf("%w: %w", ErrNotDelivered, err)
	case unauthorized(err) != nil:
		return nil, unauthorized(err)
	case err != nil && c.IsSSE() && !c.Alive():
		return nil, transport.ErrTransportClosed
	case err != nil:
		return nil, err
	case reply.Error != nil && sent.metOutage() && strings.HasPrefix(r.Method, "tasks/"):
		// A gateway's error code says nothing about the task.
		return nil, fmt.Errorf("request failed with status %d: %s", sent.status.Load(), reply.Error.Message)
	case reply.Error != nil:
		data, _ := json.Marshal(reply.Error.Data) // it was JSON a moment ago
		return nil, &jsonrpc.Error{Code: reply.Error.Code, Message: reply.Error.Message, Data: data}
	}
	return plaintext.ReplaceSurrogates(reply.Result), nil
}

// A server without sessions may see the request IDs of many clients together.
var (
	idPrefix  = rand.Text()[:6] + "-"
	idCounter atomic.Int64
)

// NewRequestID returns an ID that no other request has.
func NewRequestID() string { return idPrefix + strconv.FormatInt(idCounter.Add(1), 10) }

type requestMeta struct {
	Progress     string                    `json:"progressToken,omitempty"`
	Version      string                    `json:"io.modelcontextprotocol/protocolVersion,omitempty"`
	Client       *mcpgo.Implementation     `json:"io.modelcontextprotocol/clientInfo,omitempty"`
	Capabilities *mcpgo.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities,omitempty"`
	LogLevel     mcpgo.LoggingLevel        `json:"io.modelcontextprotocol/logLevel,omitempty"`
}

func (c *Conn) withMeta(r Request) (json.RawMessage, error) {
	params, err := json.Marshal(r.Params)
	if err != nil || r.Progress == "" && !c.Modern() {
		return params, err
	}
	meta := requestMeta{Progress: r.Progress}
	if c.Modern() {
		// "never" starts no task, but still follows one from before the setting.
		withTasks := r.Method != "tools/call" || c.entry.TasksMode != config.TasksNever
		meta.Version, meta.Client, meta.Capabilities = c.version, new(identity()), new(capabilities(c.entry, withTasks))
		if c.caps.Logging != nil { // a modern server logs only for a request that asks for it
			meta.LogLevel = mcpgo.LoggingLevelInfo
		}
	}
	encoded, err := json.Marshal(meta)
	if len(params) > len("{}") {
		encoded = append(encoded, ',')
	}
	return append(append([]byte(`{"_meta":`), encoded...), params[1:]...), err
}

func (c *Conn) headers(r Request, params json.RawMessage) http.Header {
	if !c.Modern() || c.entry.URL == "" {
		return nil
	}
	header := http.Header{mcpgo.HeaderMethod: {r.Method}}
	if name, _ := mcpgo.EncodeHeaderValue(r.Name); name != "" {
		header.Set(mcpgo.HeaderName, name)
	}
	for name, value := range mcpgo.GenerateParamHeaders(r.Tool, params) {
		header.Set(name, value)
	}
	return header
}

// Withdraw tells the server that the answer to a request is no longer wanted.
func (c *Conn) Withdraw(ctx context.Context, id string) error {
	n := mcpgo.JSONRPCNotification{JSONRPC: mcpgo.JSONRPC_VERSION}
	n.Method = "notifications/cancelled"
	n.Params.AdditionalFields = map[string]any{"requestId": id, "reason": "cancelled by the client"}
	return c.wire.SendNotification(ctx, n)
}
