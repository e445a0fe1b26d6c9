package dial

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A Conn is one process or one HTTP session of a server. mcp-go provides the transport and the handshake.
// All other messages are raw JSON, because its typed client rejects a task's handle as a malformed result.
type Conn struct {
	entry    Entry
	work     *lifetime.Group
	wire     transport.Interface
	child    *child                // nil unless it is a process
	localErr atomic.Pointer[error] // why a Local ended
	// life ends when the connection can no longer be used.
	life context.Context
	end  context.CancelFunc

	// These are set before the connection is shared.
	mode         handshakeMode
	version      string
	caps         mcpgo.ServerCapabilities
	session      string
	instructions string

	// tasks counts the tasks that would be lost with the HTTP session.
	tasks   atomic.Int64
	lastUse atomic.Int64 // in Unix nanoseconds
	watched *subscriptions
	polls   chan struct{} // a slot for each open poll
	closing sync.Once
}

// Context ends when the connection can no longer be used.
func (c *Conn) Context() context.Context { return c.life }

// End abandons the connection. Its dialer then frees its resources.
func (c *Conn) End() { c.end() }

// Version is the protocol version that was agreed.
func (c *Conn) Version() string { return c.version }

// Capabilities are what the server declared. A rejoined session has none.
func (c *Conn) Capabilities() mcpgo.ServerCapabilities { return c.caps }

// Instructions are the server's usage instructions from the handshake, up to 64 KiB.
func (c *Conn) Instructions() string { return c.instructions }

// IsSSE reports whether it uses the SSE transport, which predates streamable HTTP.
func (c *Conn) IsSSE() bool { return c.mode == sseMode }

// Session is zero unless the connection is an HTTP session.
func (c *Conn) Session() Session {
	if c.session == "" {
		return Session{}
	}
	return Session{ID: c.session, Version: c.version}
}

// Retain keeps the HTTP session on the server, even past the connection's end,
// until release is called.
func (c *Conn) Retain() (release func()) {
	c.tasks.Add(1)
	return func() { c.tasks.Add(-1) }
}

// MarkUsed restarts the time that [Conn.IdleFor] returns, as each request does.
func (c *Conn) MarkUsed() { c.lastUse.Store(time.Now().UnixNano()) }

// IdleFor returns the time since the last request.
func (c *Conn) IdleFor() time.Duration { return time.Since(time.Unix(0, c.lastUse.Load())) }

func (c *Conn) close(ctx context.Context) {
	if c.child != nil {
		// This is outside the Once, so that a second caller with an earlier deadline can shorten the grace
		// period.
		c.child.stop(ctx)
	}
	c.closing.Do(func() {
		_ = c.wire.Close() // nothing is left to do about it
		c.end()
	})
}

func identity() mcpgo.Implementation {
	return mcpgo.Implementation{Name: "belay", Version: config.BelayVersion()}
}

func capabilities(entry Entry, withTasks bool) mcpgo.ClientCapabilities {
	caps := mcpgo.ClientCapabilities{Elicitation: &mcpgo.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}}
	caps.Roots = &struct {
		ListChanged bool `json:"listChanged,omitempty"`
	}{}
	if !entry.Sampling.Off() {
		caps.Sampling = &mcpgo.SamplingCapability{Tools: &struct{}{}}
	}
	if withTasks {
		caps.Extensions = map[string]any{task.ExtensionID: struct{}{}}
	}
	return caps
}

// Modern reports whether the protocol is that of 2026-07-28 or later.
func (c *Conn) Modern() bool { return mcpgo.IsModernProtocol(c.version) }

// HasExtension reports whether the server has the tasks extension.
func (c *Conn) HasExtension() bool {
	_, ok := c.caps.Extensions[task.ExtensionID]
	return ok
}

// Alive reports whether the connection can still be used.
func (c *Conn) Alive() bool { return c.life.Err() == nil }

// Explain finds the cause in err, and adds the end of the server's stderr if its process has died.
func (c *Conn) Explain(err error) error {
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
