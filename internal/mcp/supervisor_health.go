package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/dial"
)

const (
	keepalive    = 180 * time.Second
	pingTimeout  = 30 * time.Second
	maxRetries   = 5
	maxRetryWait = 60 * time.Second

	breakerFailures = 3
	breakerRest     = 60 * time.Second
)

// monitor pings a connection while it lives, and then tries a few times to reconnect. After that, only the
// next use reconnects.
func (s *supervisor) monitor(c *dial.Conn) {
	connected := time.Now()
	s.keepAlive(c)
	if time.Since(connected) > maxRetryWait { // a server that always dies at once must run out of tries
		s.resetRetries()
	}
	for {
		wait, wanted := s.nextRetry()
		if !wanted || !lifetime.Sleep(s.work.Context(), wait) {
			return
		}
		if _, err := s.Connect(s.work.Context()); err == nil {
			return
		}
	}
}

func (s *supervisor) resetRetries() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retries = 0
	s.retryWaits.Reset()
}

func (s *supervisor) nextRetry() (wait time.Duration, wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retries++
	return s.retryWaits.NextBackOff(), s.retries <= maxRetries && !s.stopped && !s.retired && !isUp(s.conn)
}

// keepAlive returns when the connection has ended. It ends one that does not answer.
func (s *supervisor) keepAlive(c *dial.Conn) {
	idle := cmp.Or(s.opts.Entry.Keepalive, keepalive)
	for lifetime.Sleep(c.Context(), idle-c.IdleFor()) {
		if c.IdleFor() < idle {
			continue
		}
		// A busy server may not answer a ping, and modern HTTP has no session to keep alive.
		if s.opts.Busy() || c.Modern() && s.opts.Entry.URL != "" {
			c.MarkUsed()
			continue
		}
		ping := dial.Request{Method: "ping", Params: struct{}{}}
		if c.Modern() {
			ping.Method = "server/discover"
		}
		ctx, cancel := context.WithTimeout(c.Context(), min(pingTimeout, max(idle, time.Second)))
		if _, err := c.Send(ctx, ping); dial.IsTransportFailure(err) && !s.opts.Busy() {
			c.End()
		}
		cancel()
	}
}

func newBreaker() *gobreaker.TwoStepCircuitBreaker[struct{}] {
	return gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		MaxRequests:  1,
		Timeout:      breakerRest,
		ReadyToTrip:  func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= breakerFailures },
		IsSuccessful: func(err error) bool { return !dial.IsTransportFailure(err) },
		IsExcluded: func(err error) bool {
			// A permanent error is quick anyway, and the user may fix its cause at any time.
			return dial.IsPermanent(err) || errors.Is(err, context.Canceled)
		},
	})
}

// Admit asks the circuit breaker whether a new call may be made. The call's outcome must be passed to
// done. A running task's polls have their own backoff.
func (s *supervisor) Admit() (done func(error), err error) {
	report, err := s.breaker.Allow()
	if err != nil {
		return nil, fmt.Errorf("MCP server %q has failed %d times in a row, so it is left alone for %v and the call was not sent. "+
			"Do not retry it now: go on without it, or tell the user", s.opts.Entry.Name, breakerFailures, breakerRest)
	}
	return func(err error) {
		report(err)
		if dial.IsTransportFailure(err) && !errors.Is(err, context.Canceled) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.lastErr = err
		}
	}, nil
}
