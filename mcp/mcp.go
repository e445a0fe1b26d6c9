// Package mcp is a client for the Model Context Protocol that follows tasks.
//
// A server may answer a slow tool call with a task, which the client must poll
// until it has a result. [Client.Call] does that in both of MCP's designs, that
// of protocol version 2025-11-25 and the extension that goes with 2026-07-28,
// so that a plain call and a task look the same to its caller. It reconnects
// when it must, and never repeats a call that may have run.
//
// The package reads none of belay's settings, writes no file, and reaches no
// host but the server, through the environment's proxy if that names one.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/config"
	internal "github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/mcp/dial"
)

// A Server says where an MCP server is. It needs a Command or a URL.
type Server struct {
	// Command is a program and its arguments, which speaks MCP on stdio. No shell reads it.
	Command []string
	// Env is added to the few variables that the program inherits: PATH, HOME, the
	// locale, proxies and the like. It gets no others, since they may hold secrets.
	Env map[string]string
	// Dir is where the program runs. The default is the current folder.
	Dir string

	// URL is an address that speaks streamable HTTP, or the older SSE transport.
	URL string
	// Headers go with each request to URL, such as Authorization.
	Headers map[string]string

	// Timeout is how long a call that is no task may go without progress. The
	// default is two minutes. A task may take as long as its context allows.
	Timeout time.Duration
}

// ErrClosed is the error of a client that has been closed.
var ErrClosed = dial.ErrClosed

// A Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	server *internal.Client
	// open ends when the client is closed.
	open    context.Context
	endOpen context.CancelFunc
}

// Connect starts or reaches a server, and returns once it has listed its tools.
// ctx bounds only that. The client must be closed.
func Connect(ctx context.Context, server Server) (*Client, error) {
	entry, err := server.entry()
	if err != nil {
		return nil, err
	}
	opts := internal.Options{
		Warn:   func(text string) { slog.Warn(text) },
		Timing: func() config.Tasks { return config.Tasks{PollInterval: time.Second, MaxPollInterval: 5 * time.Second} },
	}
	c := &Client{server: internal.NewClient(opts, internal.Entry{Server: entry})}
	c.open, c.endOpen = context.WithCancel(context.Background())
	if err := c.server.Connect(ctx); err != nil {
		c.Close(ctx)
		return nil, fmt.Errorf("connect to MCP server %q: %w", entry.Name, err)
	}
	return c, nil
}

func (s Server) entry() (entry config.Server, err error) {
	entry = config.Server{
		URL: s.URL, Headers: maps.Clone(s.Headers), Timeout: cmp.Or(s.Timeout, 2*time.Minute),
		OAuth: config.OAuth{Disabled: true}, Sampling: config.Sampling{Enabled: new(false)},
	}
	if (len(s.Command) == 0) == (s.URL == "") {
		return entry, errors.New("an MCP server needs either a Command or a URL")
	}
	if s.URL != "" {
		address, err := url.Parse(s.URL)
		if err != nil {
			return entry, err
		}
		entry.Name = address.Host // the rest may hold a secret
		return entry, nil
	}
	// With a full path and a PATH of its own, the user's login shell is not asked for one.
	entry.Name, entry.Command = filepath.Base(s.Command[0]), slices.Clone(s.Command)
	entry.Env = map[string]string{"PATH": os.Getenv("PATH")}
	maps.Copy(entry.Env, s.Env)
	if entry.Name == s.Command[0] {
		if entry.Command[0], err = exec.LookPath(entry.Name); err != nil {
			return entry, err
		}
	}
	entry.Dir, err = filepath.Abs(s.Dir)
	return entry, err
}

// Close ends the connection, and the server's process if there is one, which is killed when ctx ends. Open
// calls fail, but their tasks are not cancelled: if the server keeps running, they can still be queried.
func (c *Client) Close(ctx context.Context) {
	c.endOpen()
	c.server.Close(ctx)
}
