package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

const (
	keepalive    = 180 * time.Second
	pingTimeout  = 30 * time.Second
	laterTries   = 5
	maxRetryWait = 60 * time.Second

	breakerFailures = 3
	breakerRest     = 60 * time.Second
)

// tend keeps a connection awake while it lives, and brings the server back after.
func (s *server) tend(c *conn) {
	born := time.Now()
	if wanted := c.listChanges(); c.modern() && (wanted.Tools || wanted.Prompts) {
		s.set.work.Go(func() { c.listen(c.life, wanted) })
	}
	c.keepAlive(cmp.Or(s.entry.Keepalive, keepalive))
	s.mu.Lock()
	if time.Since(born) > maxRetryWait {
		s.revivals = 0 // one that dies at once each time must run out of tries
	}
	s.mu.Unlock()
	s.revive()
}

// keepAlive returns when the connection has ended. It ends one that does not answer.
func (c *conn) keepAlive(idle time.Duration) {
	for pause(c.life, idle-time.Since(time.Unix(0, c.used.Load()))) {
		if time.Since(time.Unix(0, c.used.Load())) < idle {
			continue
		}
		// A server at work may be deaf meanwhile, and new-era HTTP has nothing to keep.
		if c.server.busy() || c.modern() && c.server.entry.URL != "" {
			c.used.Store(time.Now().UnixNano())
			continue
		}
		ping := request{method: "ping", params: struct{}{}}
		if c.modern() {
			ping.method = "server/discover"
		}
		ctx, cancel := context.WithTimeout(c.life, min(pingTimeout, max(idle, time.Second)))
		if _, err := c.send(ctx, ping); isTransportFailure(err) && !c.server.busy() {
			c.end()
		}
		cancel()
	}
}

// revive tries a few times. After that, the next use does.
func (s *server) revive() {
	for {
		s.mu.Lock()
		tries, wanted := s.revivals, !s.closed && !s.retired && !s.up()
		s.revivals++
		s.mu.Unlock()
		if !wanted || tries >= laterTries || !pause(s.set.life, min(time.Second<<(2*tries), maxRetryWait)) {
			return
		}
		if _, err := s.connect(s.set.life); err == nil {
			return
		}
	}
}

// isTransportFailure tells a server that is out of reach from one that refuses.
func isTransportFailure(err error) bool {
	_, refused := errors.AsType[*jsonrpc.Error](err)
	return err != nil && !refused
}

func newBreaker() *gobreaker.TwoStepCircuitBreaker[struct{}] {
	return gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		MaxRequests:  1,
		Timeout:      breakerRest,
		ReadyToTrip:  func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= breakerFailures },
		IsSuccessful: func(err error) bool { return !isTransportFailure(err) },
		IsExcluded: func(err error) bool {
			_, final := errors.AsType[hopeless](err) // it fails at once anyway, and the user may mend it any time
			return final || errors.Is(err, context.Canceled)
		},
	})
}

// admit guards new calls only. A running task's polls have their own backoff.
func (s *server) admit() (done func(error), err error) {
	report, err := s.breaker.Allow()
	if err != nil {
		return nil, fmt.Errorf("MCP server %q has failed %d times in a row, so it is left alone for %v and the call was not sent. "+
			"Do not retry it now: go on without it, or tell the user", s.entry.Name, breakerFailures, breakerRest)
	}
	return func(err error) {
		if report(err); isTransportFailure(err) && !errors.Is(err, context.Canceled) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.lastErr = err
		}
	}, nil
}
