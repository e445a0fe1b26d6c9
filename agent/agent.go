// Package agent owns belay's turn loop, and is the API for Go programs. It
// knows no editor protocol.
//
// An [Agent] is a registry of sessions over one store. A [Session] records
// each event in its log and hands it to a [Frontend].
package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/watch"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/tool"
)

// Errors that callers may want to tell apart, with [errors.Is].
var (
	// ErrNotFound means that no session has the ID.
	ErrNotFound = store.ErrNotFound
	// ErrNoTask means that no task has the ID.
	ErrNoTask = errors.New("no such task")
	// ErrNoTurn means that there is no turn to steer.
	ErrNoTurn = errors.New("no turn is open")
	// ErrNoKey means that a model needs an API key.
	ErrNoKey = model.ErrNoKey
	// ErrSettings means that a settings file cannot be used.
	ErrSettings = errors.New("bad settings")
	// ErrInvalid means that an argument makes no sense.
	ErrInvalid = errors.New("invalid request")
	// ErrClosed means that the session or the agent has been closed.
	ErrClosed = errors.New("the session is closed")
)

// A kindError is an error of one of the kinds above that keeps its own words.
type kindError struct {
	kind error
	error
}

func (e kindError) Unwrap() []error { return []error{e.kind, e.error} }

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
type Agent struct {
	dirs    config.Dirs
	mode    permission.Mode
	opts    Options
	runners runner.Pool
	watcher watch.Watcher

	// opening guards store, which is opened on first use: an editor waits for
	// the handshake, and can show an error only after it.
	opening sync.Mutex
	store   *store.Store

	mu       sync.Mutex
	sessions map[string]*Session // nil once closed
}

// Open returns an agent, which must be closed.
func Open(opts Options) (*Agent, error) {
	dirs, err := config.HomeDirs(opts.Home)
	if err != nil {
		return nil, err
	}
	a := &Agent{dirs: dirs, sessions: map[string]*Session{}}
	a.opts, a.watcher.Keep = opts, paths.Resolve(dirs.State)
	if err := checkTools(opts.Tools); err != nil {
		return nil, kindError{ErrInvalid, err}
	}
	if opts.Mode != "" {
		if err := a.mode.UnmarshalText([]byte(opts.Mode)); err != nil {
			return nil, kindError{ErrInvalid, err}
		}
	}
	return a, nil
}

func (a *Agent) openStore(ctx context.Context) (*store.Store, error) {
	a.opening.Lock()
	defer a.opening.Unlock()
	a.mu.Lock()
	closed := a.sessions == nil
	a.mu.Unlock()
	var err error
	switch {
	case a.store != nil:
	case closed: // no one would close the store
		err = ErrClosed
	default:
		a.store, err = store.Open(ctx, a.dirs.State)
	}
	return a.store, err
}

// Close detaches every session, as [Session.Detach] does without grace.
func (a *Agent) Close(ctx context.Context) error {
	a.mu.Lock()
	sessions := slices.Collect(maps.Values(a.sessions))
	sessions = slices.DeleteFunc(sessions, func(s *Session) bool { return s.parent != nil }) // their parents see to them
	a.sessions = nil
	a.mu.Unlock()

	errs := make([]error, len(sessions))
	var closing sync.WaitGroup
	for i, s := range sessions {
		closing.Go(func() { errs[i] = s.Detach(ctx, 0) })
	}
	closing.Wait()
	a.runners.Close()

	defer a.watcher.Close()
	a.opening.Lock()
	defer a.opening.Unlock()
	if a.store != nil {
		errs = append(errs, a.store.Close())
	}
	return errors.Join(errs...)
}
