package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

// An httpSession is what it takes to go on with an old-era HTTP session, to
// which that era's tasks may be bound.
type httpSession struct {
	ID      string `json:"session,omitempty"`
	Version string `json:"version,omitempty"`
}

// goodbyeTimeout keeps a dead server from holding up belay's exit.
const goodbyeTimeout = 500 * time.Millisecond

func (c *conn) dialHTTP(restore httpSession) (transport.Interface, error) {
	entry := c.server.entry
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = maxPolls
	context.AfterFunc(c.life, pool.CloseIdleConnections)
	wire, err := transport.NewStreamableHTTP(entry.URL,
		transport.WithHTTPBasicClient(&http.Client{Transport: sessionKeeper{answerRepeater{pool}, c}, CheckRedirect: sameOrigin}),
		transport.WithHTTPHeaders(entry.Headers),
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)), // it logs a 405 to GET, which is no fault
		transport.WithSession(restore.ID),
		transport.WithContinuousListening(),                                //nolint:staticcheck // core tasks push on this stream
		transport.WithContinuousListeningBackoff(time.Second, time.Minute), //nolint:staticcheck // the same
	)
	if err == nil {
		wire.SetProtocolVersion(restore.Version)
	}
	return wire, err
}

// eitherEra hides from the handshake that the transport listens, which would
// make it skip the newer era. The transport does not listen in that era anyway.
func eitherEra(wire transport.Interface) transport.Interface {
	if h, ok := wire.(transport.HTTPConnection); ok {
		return struct{ transport.HTTPConnection }{h}
	}
	return wire
}

// A sessionKeeper drops the DELETE that ends a session which tasks still need.
type sessionKeeper struct {
	next http.RoundTripper
	conn *conn
}

func (k sessionKeeper) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodDelete {
		return k.next.RoundTrip(r)
	}
	if k.conn.needed.Load() > 0 {
		return nil, errors.New("the session is kept for its tasks")
	}
	ctx, cancel := context.WithTimeout(r.Context(), goodbyeTimeout)
	defer cancel() // the reply's body is not read
	return k.next.RoundTrip(r.WithContext(ctx))
}

// An answerRepeater sends the answer to a server's request again through an
// outage. The transport tries once, and the task would wait for it forever.
type answerRepeater struct{ next http.RoundTripper }

func (a answerRepeater) RoundTrip(r *http.Request) (*http.Response, error) {
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		reply, err := a.next.RoundTrip(r)
		if err == nil && reply.StatusCode < http.StatusBadGateway || !isAnswer(r) {
			return reply, err
		}
		if err == nil {
			_ = reply.Body.Close()
		}
		if !pause(r.Context(), wait) {
			return nil, r.Context().Err()
		}
		r = r.Clone(r.Context())
		if r.Body, err = r.GetBody(); err != nil {
			return nil, err
		}
	}
}

func isAnswer(r *http.Request) bool {
	if r.GetBody == nil {
		return false
	}
	body, err := r.GetBody()
	if err != nil {
		return false
	}
	defer body.Close()
	var m struct{ Result json.RawMessage }
	return json.NewDecoder(body).Decode(&m) == nil && m.Result != nil
}

// sameOrigin keeps a server's headers from following a redirect elsewhere.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if from := via[0].URL; next.URL.Scheme != from.Scheme || next.URL.Host != from.Host {
		return fmt.Errorf("redirected to another origin, %s://%s: if you trust it, make it the server's url", next.URL.Scheme, next.URL.Host)
	}
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}

// rejoin returns the connection on a stored session. Whether the server still
// knows the session shows at the first request.
func (s *server) rejoin(session httpSession) (*conn, error) {
	s.rejoining.Lock()
	defer s.rejoining.Unlock()
	s.mu.Lock()
	c := s.sessions[session.ID]
	s.mu.Unlock()
	if c != nil {
		return c, nil
	}
	c, err := s.dial(session)
	if err == nil {
		if s.set.host.Onlooker {
			c.needed.Add(1) // ending the HTTP session would drop its results
		}
		s.mu.Lock()
		s.sessions[session.ID] = c
		s.mu.Unlock()
	}
	return c, err
}
