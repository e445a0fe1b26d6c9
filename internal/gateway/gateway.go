// Package gateway serves ACP over WebSocket. It runs no session: each connection gets a host, so
// that neither a dropped link nor the gateway's end touches any work.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/net/netutil"
)

// Path is where clients connect.
const Path = "/acp"

const (
	// maxClients is how many can be connected at once.
	maxClients = 32
	// maxConnections also counts those that have shown no token yet.
	maxConnections = 256
	// headerWait and maxHeader bound a request whose token has not been checked yet.
	headerWait = 10 * time.Second
	maxHeader  = 16 << 10
	// subprotocol is the one that browsers offer beside their token. One of the two must be chosen.
	subprotocol = "acp.v1"
)

// A Server is a gateway.
type Server struct {
	guard     *guard
	startHost func() (*net.UnixConn, error)
	// places has an element for each client.
	places  chan struct{}
	clients sync.WaitGroup
}

// New returns a gateway for those who have the token.
func New(token string, startHost func() (*net.UnixConn, error)) *Server {
	return &Server{guard: newGuard(token), startHost: startHost, places: make(chan struct{}, maxClients)}
}

// Serve takes clients until ctx ends. It closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer s.clients.Wait()
	defer stop()
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+Path, s.connect)
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "ACP is served over WebSocket at "+Path, http.StatusNotFound)
	})
	server := &http.Server{
		Handler: routes, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: headerWait, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	server.SetKeepAlivesEnabled(false)
	s.clients.Go(func() {
		<-ctx.Done()
		_ = server.Close()
		for range maxClients { // each client gives its place back once its host has its last message
			s.places <- struct{}{}
		}
	})
	if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) connect(w http.ResponseWriter, r *http.Request) {
	if !s.guard.admit(w, r) {
		return
	}
	select {
	case s.places <- struct{}{}:
		defer func() { <-s.places }()
	default:
		http.Error(w, fmt.Sprintf("%d clients are connected, which is the limit", maxClients), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Acp-Connection-Id", rand.Text())
	// Any origin will do. No browser sends the token by itself, as it would a cookie.
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{subprotocol}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	slog.Info("a client has connected", "from", r.RemoteAddr)
	conn, err := s.startHost()
	if err == nil {
		err = relay(r.Context(), ws, conn)
	}
	if err != nil {
		slog.Warn("a client has lost its host", "error", err)
		_ = ws.Close(websocket.StatusInternalError, "the host has ended; connect and load the session again")
		return
	}
	_ = ws.CloseNow()
}
