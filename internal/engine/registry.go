// Package engine owns the whole life of a session: opening it, attaching a frontend, its
// turns, leaving, closing and forking.
//
// A [Registry] opens sessions. Each open session has one engine, which wires its parts
// together. A [Session] is one frontend's handle on that engine.
package engine

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/watch"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/process/runner/launcher"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/lsp"
	"github.com/belay/belay/tool"
)

// Options configure a registry. Package agent documents all but Socket.
type Options struct {
	Home, Mode, Model string
	// Tasks replace the settings under "tasks", unless they are zero. A negative Timeout is none.
	Tasks   config.Tasks
	Tools   []tool.Tool
	Servers map[string]*server.MCPServer
	// Socket is set in a host, which serves ACP on this Unix socket and tells other
	// processes so. A host's sessions work on without their users. They wait for no
	// frontend that has stopped reading, wait out a provider's outage, and carry on a
	// turn that another host's crash has cut off.
	Socket string
}

// A Registry opens sessions, and has what they share. It is safe for concurrent use.
type Registry struct {
	opts Options
	dirs config.Dirs
	mode permission.Mode

	live            liveSessions
	store           storeOpener
	watcher         watch.Watcher
	runners         runner.Pool
	languageServers lsp.Pool
}

// Open returns a registry, which must be closed.
func Open(opts Options) (*Registry, error) {
	dirs, err := config.HomeDirs(opts.Home)
	if err != nil {
		return nil, err
	}
	reg := &Registry{dirs: dirs, opts: opts}
	reg.store = storeOpener{dir: dirs.State, socket: opts.Socket, live: &reg.live}
	redact.KeepTagKeyIn(filepath.Join(dirs.State, "masks.key"))
	reg.watcher.Keep = paths.Resolve(dirs.State)
	launcher.Hold()
	for _, t := range opts.Tools {
		if err := checkTool(t); err != nil {
			return nil, err
		}
	}
	if opts.Mode != "" {
		if err := reg.mode.UnmarshalText([]byte(opts.Mode)); err != nil {
			return nil, fault.Of(fault.ErrInvalid, err)
		}
	}
	return reg, nil
}

// IsHost reports whether the sessions work on without their users.
func (reg *Registry) IsHost() bool { return reg.opts.Socket != "" }

// Idle returns a channel that is closed once no session is open.
func (reg *Registry) Idle() <-chan struct{} { return reg.live.empty() }

// Close detaches every session, as [Session.Detach] does without grace. After it,
// the registry's methods fail with [fault.ErrClosed].
func (reg *Registry) Close(ctx context.Context) error {
	reg.live.refuseMore()
	engines := slices.DeleteFunc(reg.live.all(), (*engine).isSubagent) // their parents detach those
	errs := make([]error, len(engines))
	var closing sync.WaitGroup
	for i, e := range engines {
		closing.Go(func() { errs[i] = e.detach(ctx, 0) })
	}
	closing.Wait()
	reg.runners.Close()
	reg.languageServers.Close()

	defer reg.watcher.Close()
	return errors.Join(append(errs, reg.store.close())...)
}
