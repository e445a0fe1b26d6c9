package client

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/belay/belay/acpserver"
	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/engine"
)

// A transport is a byte stream to an ACP server: a host's socket, or a [pipe].
type transport interface {
	io.ReadWriteCloser
	// CloseWrite tells the server that the client is leaving. The server ends the stream
	// once it has sent the rest.
	CloseWrite() error
}

// A runningHost is the transport to a host that this process has not started.
type runningHost struct {
	*net.UnixConn
	pid int
}

func (h runningHost) silence() error {
	return fmt.Errorf("its host, process %d, does not answer; if that is suspended, `kill -CONT %[1]d` wakes it", h.pid)
}

// A pipe is the transport to a server in this process.
type pipe struct {
	io.Reader
	io.Writer
	stop context.CancelFunc

	serving sync.WaitGroup
	err     error // the server's
}

func servePipe(registry *engine.Registry) *pipe {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	p := &pipe{Reader: clientIn, Writer: clientOut, stop: stop}
	p.serving.Go(func() {
		p.err = acpserver.Serve(ctx, (*agent.Agent)(registry), serverIn, serverOut)
		_, _ = serverIn.Close(), serverOut.Close() // a pipe's Close cannot fail
	})
	return p
}

// CloseWrite stops the server at once. At the end of its input, it would give an open turn time to finish.
func (p *pipe) CloseWrite() error {
	p.stop()
	return nil
}

// Close waits until the server has detached its session, and fails if that could not be saved.
func (p *pipe) Close() error {
	p.stop()
	p.serving.Wait()
	return p.err
}
