package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

const maxBody = 4 << 20

// Handler serves /healthz, /metrics, and streamable HTTP on any other path.
// Streams end when their request's context does.
func Handler(b Backend, tokens *Tokens, metrics *Metrics) http.Handler {
	return &handler{
		backend: b, tokens: tokens, metrics: metrics, health: health{backend: b},
		sessions: sessions{backend: b, of: map[string][]*httpSession{}},
	}
}

type handler struct {
	backend  Backend
	tokens   *Tokens
	metrics  *Metrics
	health   health
	sessions sessions
}

func (h *handler) ServeHTTP(plain http.ResponseWriter, r *http.Request) {
	w := withDeadlines(plain, r)
	defer w.startWrite() // net/http sends the rest once this returns
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if reads && r.URL.Path == "/healthz" {
		h.health.ServeHTTP(w, r)
		return
	}
	granted := h.tokens.admit(w, r)
	if granted == nil {
		return
	}
	if reads && r.URL.Path == "/metrics" {
		h.metrics.serve(r.Context(), w, h.backend)
		return
	}
	ctx, cancel := granted.bind(r.Context())
	defer cancel()
	h.serveMCP(w, r.WithContext(ctx), granted.principal)
}

func (h *handler) serveMCP(w deadlineWriter, r *http.Request, principal string) {
	switch inSession := r.Header.Get(mcp.HeaderSessionID) != ""; {
	case r.Method == http.MethodPost:
		h.post(w, r, principal)
	case r.Method == http.MethodGet && inSession:
		if s := h.session(w, r, principal); s != nil {
			streamFeed(r.Context(), w, s)
		}
	case r.Method == http.MethodDelete && inSession:
		if s := h.session(w, r, principal); s != nil {
			s.end()
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, "this is an MCP server: POST a JSON-RPC message")
	}
}

// session returns the request's session, or refuses the request.
func (h *handler) session(w http.ResponseWriter, r *http.Request, principal string) *httpSession {
	id := r.Header.Get(mcp.HeaderSessionID)
	s := h.sessions.find(principal, sessionID(id))
	if id == "" {
		refuse(w, http.StatusBadRequest, "send initialize first, and then its Mcp-Session-Id with each request")
	} else if s == nil {
		refuse(w, http.StatusNotFound, "session not found: send initialize again, and ask for your tasks in the new session")
	}
	return s
}

func streamFeed(ctx context.Context, w http.ResponseWriter, s *httpSession) {
	if !s.feed.claim() {
		refuse(w, http.StatusConflict, "the session already has a stream")
		return
	}
	ctx, cancel := lifetime.Either(ctx, s.life)
	defer cancel()
	pushToolChanges := s.toolChanges(envelope{})
	out := &reply{w: w}
	out.sendHeartbeat() // the client waits for the headers
	defer out.keepAlive(ctx)()
	var beside sync.WaitGroup
	beside.Go(func() { pushToolChanges(ctx, out.send) })
	if s.handshake().coreTasks() {
		beside.Go(func() { s.discoverTasks(ctx) })
	}
	s.feed.run(ctx, out.send)
	beside.Wait()
}

func (h *handler) post(w deadlineWriter, r *http.Request, principal string) {
	m, ok := readMessage(w, r)
	if !ok {
		return
	}
	meta, err := metaOf(m)
	version := r.Header.Get(mcp.HeaderProtocolVersion)
	modern := mcp.IsModernProtocol(version) || mcp.IsModernProtocol(meta.Version)
	isRequest := !m.IsResponse() && !m.IsNotification()
	switch {
	case err != nil:
	case modern && isRequest:
		err = checkHeaders(r.Header, m, meta)
	case version != "" && !mcp.IsValidProtocolVersion(version) && m.Method != "initialize":
		err = unsupportedVersion(version)
	}

	switch {
	case err != nil:
		writeJSON(w, http.StatusBadRequest, jsonrpc.Response(m.ID, nil, err))
	case modern && isRequest:
		ctx, cancel := withdrawnOnDisconnect(r.Context())
		defer cancel()
		serveRequest(ctx, &reply{w: w, modern: true}, newPeer(h.backend, principal), m, meta)
	case modern:
		w.WriteHeader(http.StatusAccepted)
	case m.Method == "initialize" && isRequest:
		h.initialize(r.Context(), w, newPeer(h.backend, principal), m, meta)
	default:
		s := h.session(w, r, principal)
		if s != nil && isRequest {
			ctx, cancel := lifetime.Either(r.Context(), s.life)
			defer cancel()
			serveRequest(ctx, &reply{w: w}, s.peer, m, meta)
		} else if s != nil {
			accept(r.Context(), w, s, m)
		}
	}
}

// initialize stores nothing: the session's whole state is in its ID.
func (h *handler) initialize(ctx context.Context, w http.ResponseWriter, p *peer, m jsonrpc.Message, meta requestMeta) {
	out := &reply{w: w}
	r := p.newRequest(m, out.send)
	result, err := r.begin(ctx, m.Method, meta)
	if err == nil {
		w.Header().Set(mcp.HeaderSessionID, string(newSessionID(p.principal, p.handshake())))
	}
	r.answer(result, err, out.deliver)
}

// accept takes a response or a notification.
func accept(ctx context.Context, w http.ResponseWriter, s *httpSession, m jsonrpc.Message) {
	s.receive(m)
	if err := s.forward(context.WithoutCancel(ctx), m); err != nil {
		writeJSON(w, http.StatusServiceUnavailable, jsonrpc.Response(nil, nil, wireError(err)))
		return
	}
	w.WriteHeader(http.StatusAccepted)
}

// readMessage returns the request's body, or refuses the request.
func readMessage(w deadlineWriter, r *http.Request) (_ jsonrpc.Message, ok bool) {
	// A page on any site can post a form or plain text without a CORS preflight.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		refuse(w, http.StatusUnsupportedMediaType, "Content-Type must be application/json")
		return jsonrpc.Message{}, false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w.ResponseWriter, r.Body, maxBody))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the message is longer than the limit of %d MiB", maxBody>>20))
		return jsonrpc.Message{}, false
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		refuse(w, http.StatusRequestTimeout, fmt.Sprintf("the message did not arrive within %v: send it again", stallTimeout))
		return jsonrpc.Message{}, false
	} else if err != nil {
		refuse(w, http.StatusBadRequest, "read the message: "+err.Error())
		return jsonrpc.Message{}, false
	}
	w.bodyRead()
	m, fault := jsonrpc.Parse(body)
	if fault != nil {
		writeJSON(w, http.StatusBadRequest, jsonrpc.Response(m.ID, nil, fault))
	}
	return m, fault == nil
}

// checkHeaders refuses a request that tells a proxy one thing and the server another.
func checkHeaders(header http.Header, m jsonrpc.Message, meta requestMeta) error {
	if meta.Version == "" || meta.Client == nil {
		return jsonrpc.Errorf(jsonrpc.InvalidParams, "_meta needs %s and %s", mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientCapabilities)
	}
	if version := header.Get(mcp.HeaderProtocolVersion); version != meta.Version {
		return jsonrpc.Errorf(mcp.HEADER_MISMATCH, "%s is %q, but _meta says %q", mcp.HeaderProtocolVersion, version, meta.Version)
	}
	if !mcp.IsValidProtocolVersion(meta.Version) {
		return unsupportedVersion(meta.Version)
	}
	if err := mcp.ValidateStandardHeaders(header.Get, meta.Version, mcp.MCPMethod(m.Method), m.Params); err != nil {
		return jsonrpc.Errorf(mcp.HEADER_MISMATCH, "%v", err)
	}
	if extensionMethods[m.Method] == nil {
		return nil
	}
	named, err := jsonrpc.DecodeParams[task.Ref](m.Params)
	if name, _ := mcp.DecodeHeaderValue(header.Get(mcp.HeaderName)); err == nil && name != named.ID {
		return jsonrpc.Errorf(mcp.HEADER_MISMATCH, "the header %s must hold the taskId", mcp.HeaderName)
	}
	return err
}

// withdrawnOnDisconnect treats a client's disconnect as the cancellation of its request, which is the rule
// where there are no sessions. A base context that ends with a cause, as on a signal, means that the
// server is shutting down, and that leaves the jobs running.
func withdrawnOnDisconnect(request context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(request))
	stop := context.AfterFunc(request, func() {
		if cause := context.Cause(request); cause != context.Canceled { //nolint:errorlint // a signal's cause matches it under errors.Is
			cancel(cause)
		} else {
			cancel(errWithdrawn)
		}
	})
	return ctx, func() { stop(); cancel(nil) }
}

func serveRequest(ctx context.Context, out *reply, p *peer, m jsonrpc.Message, meta requestMeta) {
	r := p.newRequest(m, out.send)
	tracked, done := p.open.Track(ctx, m.ID)
	defer done()
	// If it were interrupted, a method might store a task without reporting it, and no one could cancel
	// that.
	result, err := r.begin(context.WithoutCancel(ctx), m.Method, meta)
	if open, ok := result.(download); ok {
		var answer *logAnswer
		if answer, err = open(tracked); err == nil {
			out.w.Header().Set("Content-Type", "application/json")
			answer.write(tracked, out.w)
			return
		}
		result = nil
	}
	if rest, ok := result.(subscription); ok {
		result = wait(rest)
	}
	if rest, ok := result.(wait); ok && err == nil {
		stop := out.keepAlive(tracked)
		result, err = rest(tracked)
		stop()
	}
	if withdrawn(tracked) {
		out.sendHeartbeat() // an empty stream: the client wants no answer
		return
	}
	r.answer(result, err, out.deliver)
}
