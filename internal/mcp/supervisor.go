package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sony/gobreaker/v2"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/redact"
)

const (
	firstTries = 3
	// firstWait and laterWait are how long Await waits for the first attempt and for later ones, counted
	// from the attempt's start.
	firstWait = 10 * time.Second
	laterWait = 2 * time.Second
)

// supervisorOptions configure a [supervisor].
type supervisorOptions struct {
	Entry dial.Entry
	// Open returns a connection that is ready for use, after at most this many tries.
	Open func(ctx context.Context, tries int) (*dial.Conn, error)
	// Busy reports whether a call is running.
	Busy func() bool
	// Warn tells the user. It may block.
	Warn func(text string)
}

// A supervisor keeps one server connected: it shares connection attempts, pings, reconnects, and has the
// circuit breaker.
type supervisor struct {
	opts    supervisorOptions
	work    *lifetime.Group
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]

	mu           sync.Mutex
	conn         *dial.Conn
	dialing      *attempt
	tried, wasUp bool
	// retries counts the background tries since the last stable connection.
	retries          int
	retryWaits       backoff.ExponentialBackOff
	lastErr          error  // of a connection or a call
	warned           string // the cause that the user last heard of
	retired, stopped bool
}

// An attempt is one effort to connect, shared by everyone who needs the server.
type attempt struct {
	awaitUntil time.Time
	abort      context.CancelFunc
	done       chan struct{}
	conn       *dial.Conn
	err        error
}

// newSupervisor returns a supervisor that has not connected yet.
func newSupervisor(work *lifetime.Group, opts supervisorOptions) *supervisor {
	return &supervisor{
		opts: opts, work: work, breaker: newBreaker(),
		retryWaits: backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 4, MaxInterval: maxRetryWait},
	}
}

func isUp(c *dial.Conn) bool { return c != nil && c.Alive() }

// Start connects in the background, unless the server is up or connecting.
func (s *supervisor) Start() {
	if s.breaker.State() != gobreaker.StateOpen {
		_, _, _ = s.connOrAttempt() // whoever needs the server gets the error then
	}
}

// StartIfNew is [supervisor.Start] for a server that has never been tried.
func (s *supervisor) StartIfNew() {
	s.mu.Lock()
	tried := s.tried
	s.mu.Unlock()
	if !tried {
		s.Start()
	}
}

// Await waits briefly for an attempt that is under way, and reports whether there was one.
func (s *supervisor) Await(ctx context.Context) bool {
	s.mu.Lock()
	try := s.dialing
	s.mu.Unlock()
	if try == nil {
		return false
	}
	select {
	case <-try.done:
	case <-time.After(time.Until(try.awaitUntil)):
	case <-ctx.Done():
	}
	return true
}

// Connect returns a live connection.
func (s *supervisor) Connect(ctx context.Context) (*dial.Conn, error) {
	c, try, err := s.connOrAttempt()
	if try == nil {
		return c, err
	}
	select {
	case <-try.done:
		return try.conn, try.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// connOrAttempt returns the live connection, or else the attempt to make one. The attempt uses no caller's
// context, since one caller's cancellation must not fail the others.
func (s *supervisor) connOrAttempt() (*dial.Conn, *attempt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.stopped:
		return nil, nil, dial.ErrClosed
	case isUp(s.conn):
		return s.conn, nil, nil
	case s.dialing != nil:
		return nil, s.dialing, nil
	}
	wait, tries := firstWait, firstTries
	if s.tried {
		wait, tries = laterWait, 1
	}
	ctx, abort := context.WithTimeout(s.work.Context(), s.opts.Entry.ConnectLimit())
	try := &attempt{awaitUntil: time.Now().Add(wait), abort: abort, done: make(chan struct{})}
	if !s.work.TryGo(func() { s.run(ctx, try, tries) }) {
		abort()
		return nil, nil, dial.ErrClosed
	}
	s.dialing, s.tried = try, true
	return nil, try, nil
}

func (s *supervisor) run(ctx context.Context, try *attempt, tries int) {
	defer close(try.done)
	defer try.abort()
	try.conn, try.err = s.opts.Open(ctx, tries)
	if try.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		try.err = fmt.Errorf("it was not ready within %v (its connectTimeout): %w", s.opts.Entry.ConnectLimit(), try.err)
	}
	if warning := s.record(try); warning != "" {
		s.opts.Warn(warning)
	}
}

// record stores an attempt's outcome, and returns a warning for the user. Each cause is reported once.
func (s *supervisor) record(try *attempt) (warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, s.dialing = try.conn, nil
	if try.err == nil {
		s.wasUp = true
		s.work.Go(func() { s.monitor(try.conn) })
		return ""
	}
	s.lastErr = try.err
	// Once the server has been up, its tools' calls and tasks report the failure themselves.
	if s.stopped || s.wasUp || s.warned == try.err.Error() {
		return ""
	}
	s.warned = try.err.Error()
	return redact.String(fmt.Sprintf("MCP server %q did not start: %v", s.opts.Entry.Name, try.err))
}

// A supervisorState is a snapshot of a supervisor.
type supervisorState struct {
	// Conn is the newest connection, which may have ended, or nil.
	Conn                        *dial.Conn
	Up, Connecting, BreakerOpen bool
	// LastErr is that of a connection or a call.
	LastErr error
}

// State returns the current state.
func (s *supervisor) State() supervisorState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return supervisorState{Conn: s.conn, Up: isUp(s.conn), Connecting: s.dialing != nil, BreakerOpen: s.breaker.State() == gobreaker.StateOpen, LastErr: s.lastErr}
}

// Retire ends reconnecting in the background. Connect still works.
func (s *supervisor) Retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
}

// Stop aborts the attempt that is under way, and makes Connect fail from now on.
func (s *supervisor) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	if s.dialing != nil {
		s.dialing.abort()
	}
}
