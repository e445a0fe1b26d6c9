// Package sandbox owns a session's sandboxed commands: the plan for each, the
// namespaces that they share, and their ways out to hosts and ports.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/sandbox/namespace"
)

// Options connect the sandbox to its session.
type Options struct {
	// Key names the session among all of this user's, also after a restart.
	Key      string
	Settings func() config.Sandbox
	// Allowed says whether a rule decides on a "host:port". If none does, Ask is called.
	Allowed func(address string) (decided bool, refusal error)
	// Ask returns nil if the user allows the connection.
	Ask func(ctx context.Context, address string) error
	// Runners start the commands that need no namespaces.
	Runners *runner.Pool
}

// A Session is safe for concurrent use. It starts nothing until a command needs it.
type Session struct {
	opts    Options
	scanner scanner
	gate    gate

	mu sync.Mutex
	// spaces are by whether they have a network of their own.
	spaces map[bool]*space
	exits  *exits
	closed bool
}

// A space is the namespaces of one holder.
type space struct {
	holder  *namespace.Client
	runners runner.Pool
}

// New returns a session, which must be closed.
func New(opts Options) *Session {
	return &Session{opts: opts, spaces: map[bool]*space{}, gate: gate{allowed: opts.Allowed, ask: opts.Ask}}
}

// Runners returns those that can run a command under a plan, and completes the plan.
// env is what the command needs to find the proxy.
func (s *Session) Runners(plan *confine.Plan) (runners *runner.Pool, env []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, fault.ErrClosed
	}
	runners, listen := s.opts.Runners, listenOnLoopback
	if confine.Proven().Namespaces {
		in, err := s.space(plan.Network != confine.AllNetworks, namespace.Open)
		if err != nil {
			return nil, nil, err
		}
		runners, listen = &in.runners, in.holder.Listen
	}
	if plan.Network != confine.Loopback {
		return runners, nil, nil
	}
	if err := s.openExits(listen); err != nil {
		return nil, nil, err
	}
	plan.Ports = s.exits.ports()
	return runners, s.exits.environment(), nil
}

func listenOnLoopback(int) (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }

// space replaces a holder that has been killed.
func (s *Session) space(ownNetwork bool, connect func(key string, ownNetwork bool) (*namespace.Client, error)) (*space, error) {
	if known := s.spaces[ownNetwork]; known != nil && known.holder.Alive() {
		return known, nil
	}
	s.closeSpace(ownNetwork)
	client, err := connect(s.opts.Key, ownNetwork)
	if err != nil {
		return nil, err
	}
	s.spaces[ownNetwork] = &space{holder: client, runners: runner.Pool{Starter: client.Start}}
	return s.spaces[ownNetwork], nil
}

func (s *Session) closeSpace(ownNetwork bool) {
	if known := s.spaces[ownNetwork]; known != nil {
		known.runners.Close()
		known.holder.Close()
		delete(s.spaces, ownNetwork)
	}
	if ownNetwork && s.exits != nil {
		s.exits.close()
		s.exits = nil
	}
}

func (s *Session) openExits(listen func(port int) (net.Listener, error)) (err error) {
	if s.exits == nil {
		if s.exits, err = openExits(listen, &s.gate, s.opts.Settings); err != nil {
			return fmt.Errorf("open the sandbox's proxy: %w", err)
		}
	}
	s.exits.sync(s.opts.Settings())
	return nil
}

// Rejoin opens the proxy and the ports again for commands that have outlived a belay.
func (s *Session) Rejoin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if in, err := s.space(true, namespace.Join); err == nil {
		_ = s.openExits(in.holder.Listen) // the next command reports it
	}
}

// Running notes that a command runs, until ended is called. What the user allows or
// refuses once holds for that long. ended returns why connections were refused.
func (s *Session) Running() (ended func() (refusals []string)) { return s.gate.begin() }

// Close ends the proxy. Commands run on, and keep their loopback.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.closeSpace(true)
	s.closeSpace(false)
}
