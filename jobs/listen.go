package jobs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/belay/belay/internal/job/server"
	"github.com/belay/belay/internal/sockets"
)

// Listen opens an address for [Server.ServeListener]. One without a host, such as
// ":9000", is loopback. Any other host is refused unless the server has tokens, each of
// at least 16 characters. On other systems than Linux, loopback needs tokens too.
func (s *Server) Listen(ctx context.Context, address string) (net.Listener, error) {
	hostPort, loopback, err := sockets.ParseAddress(address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	switch {
	case loopback && !server.KnowsUsers && !s.access.hasTokens():
		return nil, fmt.Errorf(`%w: this system does not say which user has connected, so any could run them; add "tokens:" to the file`, ErrConfig)
	case loopback:
	case !s.access.expose():
		return nil, fmt.Errorf(`%w: on %s, anyone who reaches it could run them; add "tokens:" to the file, or listen on loopback`, ErrConfig, address)
	default:
		if err := s.access.makePublic(); err != nil {
			return nil, err
		}
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", hostPort)
}

// ServeListener serves [Server.Handler] until ctx ends, and closes l.
func (s *Server) ServeListener(ctx context.Context, l net.Listener) error {
	at, isTCP := l.Addr().(*net.TCPAddr)
	if !isTCP || !at.IP.IsLoopback() {
		s.access.expose()
	}
	if isTCP && !at.IP.IsLoopback() {
		if err := s.access.makePublic(); err != nil {
			return errors.Join(err, l.Close())
		}
	}
	// Streams end with base, so shutting down takes no time. Its cause tells a
	// shutdown from a client that hangs up, which cancels a plain call's job.
	base, shutDown := context.WithCancelCause(context.WithoutCancel(ctx))
	defer shutDown(http.ErrServerClosed)
	server := &http.Server{
		Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return base },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		shutDown(http.ErrServerClosed)
		return errors.Join(err, server.Close())
	case <-ctx.Done():
		shutDown(http.ErrServerClosed)
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(ending) // Close ends what is left
		if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
			return errors.Join(err, server.Close())
		}
		return server.Close()
	}
}
