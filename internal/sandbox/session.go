// Package sandbox runs a session's commands in a sandbox. It works out each command's confinement, keeps
// the namespaces that the commands share, and controls their network access. Package confine enforces a
// profile on one process.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/sandbox/namespace"
)

// Options connect the sandbox to its session.
type Options struct {
	// Key is the session's own folder. It identifies the session among all of this user's, and stays the
	// same after a restart.
	Key string
	// Dir is where commands start, and State belay's state folder.
	Dir, State string
	Settings   func() config.Sandbox
	// Allowed says whether a rule decides on a "host:port". If none does, Ask is called.
	Allowed func(address string) (decided bool, refusal error)
	// Ask returns nil if the user allows the connection.
	Ask func(ctx context.Context, address string) error
	// Keep returns nil if a command's changes to these protected files may stay. refused is set if
	// the user or a rule has said no, and not if there was no answer.
	Keep func(ctx context.Context, changed []string) (refused bool, err error)
	// Warn tells the user.
	Warn func(text string)
	// Runners start the commands that need no namespaces.
	Runners *runner.Pool
}

// A Session is safe for concurrent use. It starts nothing until a command needs it.
type Session struct {
	opts     Options
	gate     gate
	facts    facts
	watches  watches
	prepared sync.Once
	// store is the folder with the project's caches, once a command has used them.
	store atomic.Pointer[string]
	// ingresses has an *ingress for each running server, as its keys.
	ingresses sync.Map

	mu sync.Mutex
	// servers holds up to two, by whether they have a network namespace.
	servers map[bool]*namespaceServer
	egress  *egress
	// cacheChanges has, for each cache, the folder with what commands have written to it.
	cacheChanges []confine.Mount
	closed       bool
}

// A namespaceServer is the connection to one set of namespaces, with the runners that start inside them.
type namespaceServer struct {
	client  *namespace.Client
	runners runner.Pool
}

// New returns a session, which must be closed.
func New(opts Options) *Session {
	return &Session{opts: opts, servers: map[bool]*namespaceServer{}, gate: gate{allowed: opts.Allowed, ask: opts.Ask}}
}

// Prepare reads the project ahead of the session's first command, and removes old caches.
func (s *Session) Prepare(ctx context.Context, policy permission.Policy) {
	s.prepared.Do(func() {
		if confine.Proven().Files {
			if c, err := s.Confinement(ctx, Command{Policy: policy}); err == nil { // else the command reports it
				markUsed(c.store)
				sweepCaches(ctx, s.opts.State)
			}
		}
	})
}

// Confine changes a spec so that it runs under a confinement, and returns the pool that can run it.
func (s *Session) Confine(c Confinement, spec *runner.Spec) (*runner.Pool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fault.ErrClosed
	}
	if err := s.makeTemp(); err != nil {
		return nil, err
	}
	spec.Sandbox, spec.Env = &c.Profile, c.environment(spec.Env)
	markUsed(c.store)
	runners, listen := s.opts.Runners, listenOnLoopback
	if confine.Proven().Namespaces {
		in, err := s.server(c.Network != confine.AllNetworks, namespace.Open)
		if err != nil {
			return nil, err
		}
		runners, listen = &in.runners, in.client.Listen
		if len(c.caches) > 0 {
			mounts, changes, err := mountCaches(c, in.client)
			if err != nil {
				return nil, err
			}
			spec.Sandbox.Mounts, spec.Env, s.cacheChanges = slices.Concat(c.Mounts, mounts), append(spec.Env, linkVariables()...), changes
			s.store.Store(&c.store)
		}
	}
	if c.Network != confine.Loopback {
		return runners, nil
	}
	if err := s.openEgress(listen); err != nil {
		return nil, err
	}
	spec.Sandbox.Ports, spec.Env = s.egress.ports(), append(spec.Env, s.egress.environment(spec.Env)...)
	return runners, nil
}

func listenOnLoopback(int) (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }

// server returns the connection to a namespace server, and replaces one that has been killed.
func (s *Session) server(ownNetwork bool, connect func(key string, ownNetwork bool) (*namespace.Client, error)) (*namespaceServer, error) {
	if known := s.servers[ownNetwork]; known != nil && known.client.Alive() {
		return known, nil
	}
	s.closeServer(ownNetwork)
	client, err := connect(s.opts.Key, ownNetwork)
	if err != nil {
		return nil, err
	}
	s.servers[ownNetwork] = &namespaceServer{client: client, runners: runner.Pool{Starter: client.Start}}
	return s.servers[ownNetwork], nil
}

func (s *Session) closeServer(ownNetwork bool) {
	if known := s.servers[ownNetwork]; known != nil {
		known.runners.Close()
		known.client.Close()
		delete(s.servers, ownNetwork)
	}
	if ownNetwork && s.egress != nil {
		s.egress.close()
		s.egress = nil
	}
}

func (s *Session) openEgress(listen func(port int) (net.Listener, error)) (err error) {
	if s.egress == nil {
		if s.egress, err = openEgress(listen, &s.gate, s.opts.Settings); err != nil {
			return fmt.Errorf("open the sandbox's proxy: %w", err)
		}
	}
	s.egress.sync(s.opts.Settings())
	return nil
}

// Rejoin reopens the proxy and the forwarded ports for commands that an earlier belay started.
func (s *Session) Rejoin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if in, err := s.server(true, namespace.Join); err == nil {
		_ = s.openEgress(in.client.Listen) // the next command reports it
	}
}

// Running registers a running command until ended is called. A one-time answer about a connection lasts
// that long. ended returns why connections were refused.
func (s *Session) Running() (ended func() (refusals []string)) { return s.gate.begin() }

// Close ends the proxy. Commands run on, and keep their loopback.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.closeServer(true)
	s.closeServer(false)
}

// Extend adds to a policy what only the sandbox knows.
func (s *Session) Extend(policy permission.Policy) permission.Policy {
	roots := policy.Roots
	policy.Hooks = sync.OnceValue(func() []string {
		var settings []gitSettings
		for _, root := range roots {
			settings = append(settings, s.facts.gitOf(root).readSettings(context.Background()))
		}
		return hooksIn(settings, roots)
	})
	if policy.Mode == permission.ModeAuto && confine.Proven().Files {
		policy.Temp = s.Temp()
		if store := s.store.Load(); store != nil {
			policy.Readable = append(slices.Clip(policy.Readable), *store)
		}
	}
	return policy
}
