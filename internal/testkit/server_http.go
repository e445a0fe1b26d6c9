package testkit

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

const sessionHeader = "Mcp-Session-Id"

// URL returns the server's address, or "" if it is on stdio.
func (s *Server) URL() string {
	if !s.HTTP {
		return ""
	}
	return s.http.URL + "/mcp"
}

// SetDown begins or ends an outage of an HTTP server. Each request then gets a
// 503, and the log a line "refused BODY".
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

func (s *Server) listenHTTP(ctx context.Context) {
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serveHTTP))
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Start()
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	session := r.Header.Get(sessionHeader)
	s.mu.Lock()
	_, known := s.sessions[session]
	down := s.down
	s.mu.Unlock()

	out := &stream{w: w}
	defer out.end()
	switch {
	case down:
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(&s.log, "refused %s\n", bytes.TrimSpace(body))
		w.WriteHeader(http.StatusServiceUnavailable)
	case session != "" && !known:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodPost:
		s.servePost(out, r)
	case r.Method == http.MethodGet && known:
		s.setSession(session, out.send)
		out.send(notification("notifications/message", object{"level": "debug", "data": "listening"}))
		<-r.Context().Done()
	case r.Method == http.MethodDelete && known:
		s.mu.Lock()
		delete(s.sessions, session)
		s.mu.Unlock()
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func (s *Server) setSession(id string, standing sink) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[id] = standing
}

func (s *Server) servePost(out *stream, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	x, err := readExchange(body)
	x.session, x.send = r.Header.Get(sessionHeader), out.send
	refuse := func(code int, why string) {
		out.respond(http.StatusBadRequest, &message{ID: x.ID, Error: &RPCError{Code: code, Message: why}})
	}
	switch ext := s.Dialect == Extension; {
	case err != nil:
		refuse(-32700, err.Error())
	case ext && strings.HasPrefix(x.Method, "tasks/") && r.Header.Get("Mcp-Name") != x.params.TaskID:
		refuse(-32020, "Mcp-Name must carry the task's id")
	case !ext && x.session == "" && x.Method != "initialize":
		refuse(-32000, "initialize first")
	default:
		if !ext && x.Method == "initialize" {
			id := rand.Text()
			s.setSession(id, nil)
			out.w.Header().Set(sessionHeader, id)
		}
		out.respond(http.StatusOK, s.answer(r.Context(), x))
	}
}

// A stream is an HTTP response. It is plain JSON, unless another message goes
// out first and turns it into server-sent events.
type stream struct {
	mu             sync.Mutex
	w              http.ResponseWriter
	started, ended bool
}

func (s *stream) send(m message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return false
	}
	s.started = true
	s.w.Header().Set("Content-Type", "text/event-stream")
	sendEvent(s.w, bytes.TrimSpace(m.line()))
	return true
}

func (s *stream) respond(status int, m *message) {
	s.end()
	switch {
	case s.started && m != nil:
		sendEvent(s.w, bytes.TrimSpace(m.line()))
	case m != nil:
		s.w.Header().Set("Content-Type", "application/json")
		s.w.WriteHeader(status)
		_, _ = s.w.Write(m.line())
	case !s.started:
		s.w.WriteHeader(http.StatusAccepted)
	}
}

// end keeps other goroutines off the response from now on.
func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
}
