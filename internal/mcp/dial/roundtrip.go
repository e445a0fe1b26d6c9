package dial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/lifetime"
)

// This file holds what belay changes about mcp-go's HTTP requests.

// A delivery records the HTTP outcome of a request, which the transport does not pass on. It travels in
// the request's context.
type delivery struct {
	// accepted is set once the server has accepted the request. The transport reports an ended session in
	// the same way before and after that.
	accepted atomic.Bool
	status   atomic.Int64 // of the last reply
}

type deliveryKey struct{}

func (d *delivery) note(status int) {
	d.status.Store(int64(status))
	if status < http.StatusMultipleChoices {
		d.accepted.Store(true)
	}
}

func (d *delivery) metOutage() bool {
	status := d.status.Load()
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

// A sessionKeeper drops the DELETE that would end a session which tasks still need. It also recognises an
// expired session by the 400 that many servers send for it.
type sessionKeeper struct {
	next   http.RoundTripper
	needed func() bool
}

var unknownSession = regexp.MustCompile(`(?i)(no valid|invalid|unknown|no such) session|session (id )?(not found|expired)|no transport found|not initialized`)

// isUnknownSession reports whether reply is a 400 for an unknown session. Its body can still be read.
func isUnknownSession(reply *http.Response) bool {
	if reply.StatusCode != http.StatusBadRequest {
		return false
	}
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10)) // a failed read only shortens an error's text
	_ = reply.Body.Close()
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return unknownSession.Match(body)
}

func (k sessionKeeper) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodDelete {
		reply, err := k.next.RoundTrip(r)
		if err == nil && r.Header.Get(transport.HeaderKeySessionID) != "" && isUnknownSession(reply) {
			reply.StatusCode = http.StatusNotFound
		}
		if d, ok := r.Context().Value(deliveryKey{}).(*delivery); ok && err == nil {
			d.note(reply.StatusCode)
		}
		return reply, err
	}
	if k.needed() {
		return nil, errors.New("the session is kept for its tasks")
	}
	ctx, cancel := context.WithTimeout(r.Context(), deleteTimeout)
	defer cancel() // the reply's body is not read
	return k.next.RoundTrip(r.WithContext(ctx))
}

// An sseKeeper reports an expired session as streamable HTTP does. The server
// may leave its stream open, so the transport would never notice.
type sseKeeper struct{ next http.RoundTripper }

func (k sseKeeper) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := k.next.RoundTrip(r)
	if err == nil && r.Method == http.MethodPost && (reply.StatusCode == http.StatusNotFound || isUnknownSession(reply)) {
		_ = reply.Body.Close()
		return nil, transport.ErrSessionTerminated
	}
	return reply, err
}

// An answerRepeater resends the answer to a server's request during an outage. The transport tries only
// once, and the task would wait for the answer forever.
type answerRepeater struct{ next http.RoundTripper }

func (a answerRepeater) RoundTrip(r *http.Request) (*http.Response, error) {
	waits := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second}
	for {
		reply, err := a.next.RoundTrip(r)
		if err == nil && reply.StatusCode < http.StatusBadGateway || !isAnswer(r) {
			return reply, err
		}
		if err == nil {
			_ = reply.Body.Close()
		}
		if !lifetime.Sleep(r.Context(), waits.NextBackOff()) {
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
