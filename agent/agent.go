// Package agent is belay's API for Go programs. It knows no editor protocol.
//
// An [Agent] is a registry of sessions over one store. A [Session] records
// each event in its log and hands it to a [Frontend].
package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/watch"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/tools/lsp"
	"github.com/belay/belay/tool"
)

// Errors that callers may want to tell apart, with [errors.Is].
var (
	// ErrNotFound means that no session has the ID.
	ErrNotFound = store.ErrNotFound
	// ErrNoTask means that no task has the ID.
	ErrNoTask = fault.ErrNoTask
	// ErrNoTurn means that there is no turn to steer.
	ErrNoTurn = fault.ErrNoTurn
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
	// Socket, if set, makes the agent a host, which serves ACP on this Unix socket
	// and tells other processes so. A host's sessions work on without their users:
	// they wait for no frontend that has stopped reading, wait out a provider's
	// outage, and carry on a turn that another host did not live to finish.
	Socket string
}

// TaskOptions replace the settings under "tasks", unless they are zero. A negative
// Timeout is none.
type TaskOptions struct {
	YieldAfter, PollInterval, MaxPollInterval, Timeout, TTL time.Duration
}

// An Agent opens sessions. It is safe for concurrent use.
type Agent struct {
	dirs    config.Dirs
	mode    permission.Mode
	opts    Options
	runners runner.Pool
	watcher watch.Watcher
	live    engine.Live
	store   storeOpener

	languageServers lsp.Pool
}

// Open returns an agent, which must be closed.
func Open(opts Options) (*Agent, error) {
	dirs, err := config.HomeDirs(opts.Home)
	if err != nil {
		return nil, err
	}
	a := &Agent{dirs: dirs, opts: opts}
	a.store = storeOpener{dir: dirs.State, socket: opts.Socket, live: &a.live}
	a.watcher.Keep = paths.Resolve(dirs.State)
	for _, t := range opts.Tools {
		if !toolName().MatchString(t.Name) || t.Prepare == nil {
			return nil, fault.Invalid("the tool %q needs a Prepare, and a name of up to 64 letters, digits, underscores and dashes", t.Name)
		}
	}
	if opts.Mode != "" {
		if err := a.mode.UnmarshalText([]byte(opts.Mode)); err != nil {
			return nil, fault.Of(ErrInvalid, err)
		}
	}
	return a, nil
}

var toolName = plaintext.LazyRegexp(`^[A-Za-z_][\w-]{0,63}$`)

// Socket returns [Options.Socket].
func (a *Agent) Socket() string { return a.opts.Socket }

// Idle returns a channel that is closed once no session is open in the agent.
func (a *Agent) Idle() <-chan struct{} { return a.live.Empty() }

// Close detaches every session, as [Session.Detach] does without grace. After it,
// the agent's methods fail with [ErrClosed].
func (a *Agent) Close(ctx context.Context) error {
	a.live.Close()
	// Subagents are their parents' to detach.
	engines := slices.DeleteFunc(a.live.All(), func(e *engine.Engine) bool { return e.Scope.Depth() > 0 })
	errs := make([]error, len(engines))
	var closing sync.WaitGroup
	for i, e := range engines {
		closing.Go(func() { errs[i] = e.Detach(ctx, 0) })
	}
	closing.Wait()
	a.runners.Close()
	a.languageServers.Close()

	defer a.watcher.Close()
	return errors.Join(append(errs, a.store.close())...)
}
