package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

// This file holds what belay changes about mcp-go's HTTP requests.

// A sessionKeeper drops the DELETE that ends a session which tasks still need,
// and knows an expired session also by the 400 that many servers send for it.
type sessionKeeper struct {
	next http.RoundTripper
	conn *conn
}

var unknownSession = regexp.MustCompile(`(?i)(no valid|invalid|unknown|no such) session|session (id )?(not found|expired)|no transport found|not initialized`)

// disowns reports whether reply is a 400 for an unknown session. Its body can still be read.
func disowns(reply *http.Response) bool {
	if reply.StatusCode != http.StatusBadRequest {
		return false
	}
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10)) // what is missing is of an error's text
	_ = reply.Body.Close()
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return unknownSession.Match(body)
}

func (k sessionKeeper) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodDelete {
		reply, err := k.next.RoundTrip(r)
		if err == nil && r.Header.Get(transport.HeaderKeySessionID) != "" && disowns(reply) {
			reply.StatusCode = http.StatusNotFound
		}
		return reply, err
	}
	if k.conn.needed.Load() > 0 {
		return nil, errors.New("the session is kept for its tasks")
	}
	ctx, cancel := context.WithTimeout(r.Context(), goodbyeTimeout)
	defer cancel() // the reply's body is not read
	return k.next.RoundTrip(r.WithContext(ctx))
}

// An sseKeeper reports an expired session as streamable HTTP does. The server
// may leave its stream open, so the transport would never notice.
type sseKeeper struct{ next http.RoundTripper }

func (k sseKeeper) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := k.next.RoundTrip(r)
	if err == nil && r.Method == http.MethodPost && (reply.StatusCode == http.StatusNotFound || disowns(reply)) {
		_ = reply.Body.Close()
		return nil, transport.ErrSessionTerminated
	}
	return reply, err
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
