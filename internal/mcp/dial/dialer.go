// Package dial makes the connections to one MCP server. It has the transports, the handshake, single
// requests, the malware check before a server starts, and the server's log file.
//
// A modern server speaks protocol version 2026-07-28 or later, and a legacy server an earlier one.
package dial

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/logging"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// An Entry is a server's settings, and where they came from.
type Entry struct {
	config.Server
	// FromEditor is set for a server that the editor sent and no settings file has.
	FromEditor   bool
	MalwareCheck config.MalwareCheck
	// Local, if set, is used in place of a command or a URL.
	Local Local
}

// ConnectLimit is how long the server may take to be ready.
func (e Entry) ConnectLimit() time.Duration { return cmp.Or(e.ConnectTimeout, time.Minute) }

// A Handler receives a server's notifications and requests.
type Handler interface {
	// Notified runs on the connection's read loop, and must not block.
	Notified(mcpgo.JSONRPCNotification)
	// Requested returns the answer to a request, or refuses it with a [*jsonrpc.Error].
	// Any other error leaves it unanswered.
	Requested(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
}

// Options configure a [Dialer].
type Options struct {
	Entry Entry
	// Dir is what the entry's relative paths start from.
	Dir string
	// Dirs hold tokens, caches and logs. Without a state folder, no handshake mode or log is kept.
	Dirs    config.Dirs
	Handler Handler
	Warn    func(text string)
	// KeepSessions leaves rejoined HTTP sessions on the server, for the client that owns them.
	KeepSessions bool
}

// A Dialer makes connections to one server, and keeps each until it has ended.
type Dialer struct {
	opts  Options
	work  *lifetime.Group
	modes modeCache
	log   *serverLog
	// rejoining lets the tasks of one stored session share one connection.
	rejoining sync.Mutex

	mu sync.Mutex
	// open has each connection's HTTP session ID, if that is known.
	open map[*Conn]string
}

// NewDialer returns a dialer that refuses to connect once work drains.
func NewDialer(work *lifetime.Group, opts Options) *Dialer {
	d := &Dialer{opts: opts, work: work, open: map[*Conn]string{}}
	d.modes = newModeCache(opts.Dirs.State, opts.Entry, d.dir())
	d.log = newServerLog(work, opts.Dirs.State, opts.Entry.Name)
	return d
}

// start starts the transport. It rejoins the HTTP session in restore, if that is set.
func (d *Dialer) start(ctx context.Context, mode handshakeMode, restore Session) (*Conn, error) {
	entry := d.opts.Entry
	c := &Conn{entry: entry, work: d.work, version: restore.Version, session: restore.ID, watched: &subscriptions{}, polls: make(chan struct{}, maxPolls)}
	c.life, c.end = context.WithCancel(d.work.Context())
	var err error
	switch {
	case entry.Local != nil:
		c.wire = d.dialLocal(c)
	case mode == sseMode:
		c.wire, err = d.dialSSE(c)
	case entry.URL != "":
		c.wire, err = d.dialHTTP(c, restore)
	default:
		c.wire, err = d.dialStdio(c)
	}
	if err != nil {
		c.end()
		return nil, err
	}
	c.wire.SetNotificationHandler(func(n mcpgo.JSONRPCNotification) {
		logging.Trace("from server "+entry.Name, n)
		if n.Method == "notifications/message" {
			d.log.Message(n.Params.AdditionalFields)
		}
		d.opts.Handler.Notified(n)
	})
	if both, ok := c.wire.(transport.BidirectionalInterface); ok {
		both.SetRequestHandler(d.requested)
	}
	stop := context.AfterFunc(ctx, c.end) // SSE connects here
	err = c.wire.Start(c.life)
	stop()
	if err == nil {
		err = d.track(c)
	}
	if err != nil {
		c.close(d.work.Context())
		return nil, cmp.Or(unauthorized(err), err)
	}
	return c, nil
}

// requested answers a request that a legacy server sends.
func (d *Dialer) requested(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	logging.Trace("from server "+d.opts.Entry.Name, r)
	params, _ := json.Marshal(r.Params) // it was JSON a moment ago
	result, err := d.opts.Handler.Requested(ctx, r.Method, params)
	if ctx.Err() != nil {
		return nil, nil // no answer, so that the task still asks after a restart
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return transport.NewJSONRPCErrorResponse(r.ID, refusal.Code, refusal.Message, nil), nil
	}
	if err != nil {
		return nil, nil // the call was cancelled or detached
	}
	return transport.NewJSONRPCResultResponse(r.ID, plaintext.ReplaceSurrogates(result)), nil
}

// track holds c until it ends, and then frees and forgets it.
func (d *Dialer) track(c *Conn) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	started := d.work.TryGo(func() {
		<-c.life.Done()
		c.close(d.work.Context())
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.open, c)
	})
	if !started {
		return ErrClosed
	}
	d.open[c] = c.session
	return nil
}

// Close ends all connections. When ctx ends, a process that is left is killed.
func (d *Dialer) Close(ctx context.Context) {
	d.mu.Lock()
	open := slices.Collect(maps.Keys(d.open))
	d.mu.Unlock()
	for _, c := range open {
		c.close(ctx)
	}
}

// A Local is a server inside this process. Two that are deeply equal count as
// the same server.
type Local interface {
	// Serve speaks MCP as on stdio, until in or ctx ends.
	Serve(ctx context.Context, in io.Reader, out io.Writer) error
}

func (d *Dialer) dialLocal(c *Conn) transport.Interface {
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	c.work.Go(func() {
		stop := context.AfterFunc(c.life, func() { _ = replies.Close() })
		defer stop()
		if err := c.entry.Local.Serve(c.life, requests, toClient); err != nil {
			c.localErr.Store(&err)
		}
		_, _ = requests.Close(), toClient.Close()
	})
	return transport.NewIO(&lineGuard{Reader: replies, end: c.end}, toServer, nil)
}
