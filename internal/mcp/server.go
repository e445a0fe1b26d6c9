package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/belay/belay/internal/redact"
)

var errClosed = errors.New("the server was stopped")

// A server is one entry and its connection, which is made again when it dies.
// Lock order: Set.mu, then server.mu.
type server struct {
	set   *Set
	entry Entry
	// stored is set if the entry came from a task's handle.
	stored  bool
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	sampled rateWindow
	// rejoining lets the tasks of one stored session share one connection.
	rejoining sync.Mutex

	mu       sync.Mutex
	conn     *conn
	conns    []*conn          // every open one: conn, and those restored for tasks
	sessions map[string]*conn // by HTTP session ID
	dialing  *attempt
	first    *attempt
	revivals int   // background tries since a connection last held up
	lastErr  error // of a connection or a call
	told     string

	offers  offers
	listing chan struct{} // closed when the lists that have changed are read again
	relist  bool

	calls   map[string]*call // running, by call ID
	tasks   map[string]*call // the same, by task ID
	early   earlyPushes
	retired bool // stop when no call is left
	closed  bool
}

// An attempt is one effort to connect, which all who need the server share.
type attempt struct {
	// awaited is until when a prompt waits for it.
	awaited time.Time
	abort   context.CancelFunc
	done    chan struct{}
	conn    *conn
	err     error
}

// start connects in the background, unless the server is up or on its way.
func (s *server) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.dialing == nil && !s.up() && s.breaker.State() != gobreaker.StateOpen {
		s.beginAttempt()
	}
}

// up needs s.mu.
func (s *server) up() bool { return s.conn != nil && s.conn.alive() }

// listWait is how long a request to the model waits for a list that has changed.
const listWait = 2 * time.Second

func (s *server) await(ctx context.Context) {
	s.mu.Lock()
	pending, until := s.listing, time.Now().Add(listWait)
	if s.dialing != nil {
		pending, until = s.dialing.done, s.dialing.awaited
	}
	s.mu.Unlock()
	if pending == nil {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	select {
	case <-pending:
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
	if c := s.conn; s.up() {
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
	limit := cmp.Or(s.entry.ConnectTimeout, connectTimeout)
	ctx, abort := context.WithTimeout(s.set.life, limit)
	try, tries := &attempt{awaited: time.Now().Add(listWait), abort: abort, done: make(chan struct{})}, 1
	if s.dialing = try; s.first == nil {
		s.first, try.awaited, tries = try, time.Now().Add(startWait), firstTries
	}
	s.set.work.Go(func() {
		defer close(try.done)
		defer abort()
		if try.conn, try.err = s.open(ctx, tries); try.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			try.err = fmt.Errorf("it was not ready within %v (its connectTimeout): %w", limit, try.err)
		}
		if warning := s.endAttempt(try); warning != "" {
			s.set.host.Warn(warning)
		}
	})
}

// endAttempt returns what the user must be told, which is each cause once.
func (s *server) endAttempt(try *attempt) (warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, s.dialing = try.conn, nil
	if c := try.conn; c != nil {
		if s.told = ""; c.session != "" {
			s.sessions[c.session] = c
		}
		s.set.work.Go(func() { s.tend(c) })
		return ""
	}
	// While it has tools, their calls and tasks report the failure themselves.
	if s.lastErr = try.err; s.closed || s.offers.known || s.told == try.err.Error() {
		return ""
	}
	s.told = try.err.Error()
	return redact.String(fmt.Sprintf("MCP server %q did not start: %v", s.entry.Name, try.err))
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

// background runs work that the set waits for as it closes, unless the server is closed.
func (s *server) background(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.set.work.Go(work)
	}
	return !s.closed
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
