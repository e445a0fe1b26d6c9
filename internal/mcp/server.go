package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/redact"
)

const connectTimeout = 60 * time.Second

var errClosed = errors.New("the server was stopped")

// A server is one entry and its connection, which is made again when a call or
// a poll finds it dead. Lock order: Set.mu, then server.mu.
type server struct {
	set   *Set
	entry Entry
	// stored is set if the entry came from a task's handle.
	stored bool
	// rejoining lets the tasks of one stored session share one connection.
	rejoining sync.Mutex

	mu       sync.Mutex
	conn     *conn
	conns    []*conn          // every open one: conn, and those restored for tasks
	sessions map[string]*conn // by HTTP session ID
	dialing  *attempt
	first    *attempt
	tools    []listing
	calls    map[string]*call // running, by call ID
	tasks    map[string]*call // the same, by task ID
	early    earlyPushes
	retired  bool // stop when no call is left
	closed   bool
}

// An attempt is one try to connect, which all who need the server share.
type attempt struct {
	began time.Time
	abort context.CancelFunc
	done  chan struct{}
	conn  *conn
	err   error
}

func (s *server) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == nil && !s.closed {
		s.beginAttempt()
	}
}

func (s *server) await(ctx context.Context) {
	s.mu.Lock()
	first := s.first
	s.mu.Unlock()
	if first == nil {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, first.began.Add(startWait))
	defer cancel()
	select {
	case <-first.done:
	case <-ctx.Done():
	}
}

// connect returns a live connection.
func (s *server) connect(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil, errClosed
	}
	if c := s.conn; c != nil && c.alive() {
		s.mu.Unlock()
		return c, nil
	}
	if s.dialing == nil {
		s.beginAttempt()
	}
	try := s.dialing
	s.mu.Unlock()
	select {
	case <-try.done:
		return try.conn, try.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// beginAttempt needs s.mu. The attempt belongs to the server and not to its
// first caller, whose cancellation must not fail the others.
func (s *server) beginAttempt() {
	ctx, abort := context.WithTimeout(s.set.life, connectTimeout)
	try := &attempt{began: time.Now(), abort: abort, done: make(chan struct{})}
	isFirst := s.first == nil
	if s.dialing = try; isFirst {
		s.first = try
	}
	s.set.work.Go(func() {
		defer close(try.done)
		defer abort()
		try.conn, try.err = s.open(ctx)
		s.mu.Lock()
		s.conn, s.dialing = try.conn, nil
		if try.conn != nil && try.conn.session != "" {
			s.sessions[try.conn.session] = try.conn
		}
		closed := s.closed
		s.mu.Unlock()
		if try.err != nil && isFirst && !closed {
			s.set.host.Warn(redact.String(fmt.Sprintf("MCP server %q did not start: %v", s.entry.Name, try.err)))
		}
	})
}

func (s *server) open(ctx context.Context) (*conn, error) {
	if s.entry.Err != nil {
		return nil, s.entry.Err
	}
	c, err := s.greet(ctx, anyEra)
	if err != nil {
		return nil, err
	}
	// Some servers speak both eras, but have tasks only in the old one.
	if c.modern() && c.caps.Tasks != nil && !c.hasExtension() && s.entry.TasksMode != config.TasksNever {
		c.close(ctx)
		if c, err = s.greet(ctx, oldEra); err != nil {
			c, err = s.greet(ctx, anyEra)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.refreshTools(ctx, c); err != nil {
		defer c.end()
		return nil, c.explain(err)
	}
	return c, nil
}

func (s *server) greet(ctx context.Context, e era) (*conn, error) {
	c, err := s.dial(httpSession{})
	if err != nil {
		return nil, err
	}
	if err := c.handshake(ctx, e); err != nil {
		defer c.end()
		return nil, c.explain(err)
	}
	return c, nil
}

// adopt keeps c until it ends, and then frees what it held.
func (s *server) adopt(c *conn) error {
	s.mu.Lock()
	closed := s.closed
	if !closed {
		s.conns = append(s.conns, c)
		s.set.work.Go(func() {
			<-c.life.Done()
			c.close(s.set.life)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.conns = slices.DeleteFunc(s.conns, func(other *conn) bool { return other == c })
		})
	}
	s.mu.Unlock()
	if closed {
		c.close(s.set.life)
		return errClosed
	}
	return nil
}

func (s *server) listings() []listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools
}

func (s *server) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls) > 0
}

func (s *server) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	s.stopIfUnused()
}

// stopIfUnused needs s.mu.
func (s *server) stopIfUnused() {
	if s.retired && len(s.calls) == 0 && !s.closed {
		s.set.work.Go(func() { s.close(s.set.life) })
	}
}

func (s *server) close(ctx context.Context) {
	s.mu.Lock()
	s.closed = true
	if s.dialing != nil {
		s.dialing.abort()
	}
	conns := slices.Clone(s.conns)
	s.mu.Unlock()
	for _, c := range conns {
		c.close(ctx)
	}
}
