// Package host runs a host: a belay that keeps sessions working without their editor. It starts one
// outside the editor's process tree, serves its socket, and decides when it exits.
package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/belay/belay/acpserver"
	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/logging"
	"github.com/belay/belay/internal/sandbox/namespace"
)

const (
	// firstClientWait is how long a new host waits for the process that started it.
	firstClientWait = 5 * time.Second
	// closeWait is how long MCP servers get to exit when the host is told to end.
	closeWait = 4 * time.Second
)

// Serve runs a host until it has neither a client nor work, or ctx ends. It writes
// its socket's path to ready, as one line.
func Serve(ctx context.Context, opts engine.Options, ready io.Writer) (err error) {
	socket, err := listen()
	if err != nil {
		return fmt.Errorf("a host needs a socket: %w", err)
	}
	defer func() { socket.close() }()
	opts.Socket = socket.path()
	registry, err := engine.Open(opts)
	if err != nil {
		return err
	}
	if _, err = fmt.Fprintln(ready, opts.Socket); err == nil {
		socket = serveClients(ctx, registry, socket)
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeWait)
	defer cancel()
	return errors.Join(err, registry.Close(closing))
}

// serveClients returns the socket that it has ended with.
func serveClients(ctx context.Context, registry *engine.Registry, socket *socket) *socket {
	arrived, left := make(chan *net.UnixConn), make(chan struct{})
	accepting, stopAccepting := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stopAccepting()
	defer func() { _ = socket.listener.Close() }()
	serve := func(listener *net.UnixListener) { background.Go(func() { accept(accepting, listener, arrived) }) }
	serve(socket.listener)
	background.Go(removeDeadSockets)
	check := time.NewTicker(engine.SocketCheck)
	defer check.Stop()
	var (
		clients int
		idle    <-chan struct{} // set while there is no client
		unused  = time.After(firstClientWait)
	)
	for ending := ctx.Done(); ending != nil || clients > 0; {
		select {
		case conn := <-arrived:
			clients, idle, unused = clients+1, nil, nil
			go func() {
				serveClient(ctx, registry, conn)
				left <- struct{}{}
			}()
		case <-left:
			clients--
			if clients == 0 {
				idle = registry.Idle()
			}
		case <-check.C:
			socket.touchIfDue()
			if fresh := socket.replaceIfGone(); fresh != nil {
				socket = fresh
				serve(socket.listener)
				registry.MoveSocket(socket.path())
			}
		case <-ending:
			ending = nil
		case <-idle:
			return socket
		case <-unused:
			return socket
		}
	}
	return socket
}

// acceptRetry is the pause after a failure, such as a lack of file descriptors.
const acceptRetry = 100 * time.Millisecond

func accept(ctx context.Context, listener *net.UnixListener, arrived chan<- *net.UnixConn) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			slog.Warn("the host cannot accept a client", "error", err)
			time.Sleep(acceptRetry)
			continue
		}
		if err := namespace.CheckPeer(conn, os.Getuid()); err != nil {
			slog.Warn("the host has refused a client", "why", err)
			_ = conn.Close()
			continue
		}
		select {
		case arrived <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
}

func serveClient(ctx context.Context, registry *engine.Registry, conn *net.UnixConn) {
	defer conn.Close()
	in, out := logging.TraceEditor(conn, conn)
	if err := acpserver.Serve(ctx, (*agent.Agent)(registry), in, out); err != nil {
		slog.Warn("a client of the host has ended badly", "error", err)
	}
}
