// Package agent is belay's API for Go programs. It knows no editor protocol.
//
// An [Agent] is a registry of sessions over one store. A [Session] records
// each event in its log and hands it to a [Frontend].
//
// A program that uses this package is started again to run each shell command. That
// copy does its work and exits while packages are initialized, so main never runs in it.
package agent

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Errors that callers may want to tell apart, with [errors.Is].
var (
	// ErrNotFound means that no session has the ID.
	ErrNotFound = store.ErrNotFound
	// ErrNoTask means that no task has the ID.
	ErrNoTask = fault.ErrNoTask
	// ErrNoKey means that a model needs an API key.
	ErrNoKey = model.ErrNoKey
	// ErrSettings means that a settings file cannot be used.
	ErrSettings = fault.ErrSettings
	// ErrInvalid means that an argument makes no sense.
	ErrInvalid = fault.ErrInvalid
	// ErrClosed means that the session or the agent has been closed.
	ErrClosed = fault.ErrClosed
)

// Options configure an agent. The zero value uses the user's own settings and sessions.
type Options struct {
	// Home is a folder for both settings and sessions, like $BELAY_HOME.
	Home string
	// Mode is the mode that sessions start in, in place of the settings': plan,
	// ask, edit, auto or full.
	Mode string
	// Model is "provider/model", in place of the settings'.
	Model string
	// Tasks says how slow calls are followed.
	Tasks TaskOptions
	// Tools are offered in every session, beside belay's own.
	Tools []tool.Tool
	// Servers are MCP servers inside this process, by name.
	Servers map[string]*server.MCPServer
}

// TaskOptions replace the settings under "tasks", unless they are zero. A negative
// Timeout is none.
type TaskOptions struct {
	YieldAfter, PollInterval, MaxPollInterval, Timeout, TTL time.Duration
}

// An Agent opens sessions. It is safe for concurrent use.
type Agent engine.Registry

func (a *Agent) registry() *engine.Registry { return (*engine.Registry)(a) }

// Open returns an agent, which must be closed.
func Open(opts Options) (*Agent, error) {
	t := opts.Tasks
	registry, err := engine.Open(engine.Options{
		Home: opts.Home, Mode: opts.Mode, Model: opts.Model, Tools: opts.Tools, Servers: opts.Servers,
		Tasks: config.Tasks{YieldAfter: t.YieldAfter, PollInterval: t.PollInterval, MaxPollInterval: t.MaxPollInterval, Timeout: t.Timeout, TTL: t.TTL},
	})
	return (*Agent)(registry), err
}

// Ready returns nil if a new session would have a model to ask, and else says
// what to set. It sends nothing.
func (a *Agent) Ready(ctx context.Context) error { return a.registry().Ready(ctx) }

// Idle returns a channel that is closed once no session is open in the agent.
func (a *Agent) Idle() <-chan struct{} { return a.registry().Idle() }

// Close frees every session. Open turns end as cancelled, and tasks run on, for a later
// [Agent.Resume] to follow. When ctx ends, MCP servers that are still up are killed.
// After Close, the agent's methods fail with [ErrClosed].
func (a *Agent) Close(ctx context.Context) error { return a.registry().Close(ctx) }

// Tasks returns the running tasks of all sessions, and then the 50 newest of
// those that have ended. A task on a server is as the store last heard of it.
func (a *Agent) Tasks(ctx context.Context) ([]session.Task, error) { return a.registry().Tasks(ctx) }

// Task returns a task by belay's ID or its server's, or by the start of one.
func (a *Agent) Task(ctx context.Context, id string) (session.Task, error) {
	return a.registry().Task(ctx, id)
}

// CancelTask cancels a task, whichever process holds its session, and returns
// once it has ended. If it cannot be reached now, the wish stays on disk for
// the next process that opens the session. A task that turns out to have ended
// first keeps its state and its result.
func (a *Agent) CancelTask(ctx context.Context, id string) error {
	return a.registry().CancelTask(ctx, id)
}

// WatchTask calls show with each change of a task, until it has ended or ctx
// does. While no process follows the task, WatchTask asks its server. It takes
// nothing from the session, which still gets the result when it is opened.
func (a *Agent) WatchTask(ctx context.Context, id string, show func(session.Task)) error {
	return a.registry().WatchTask(ctx, id, show)
}
