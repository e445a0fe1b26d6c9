// Package acpserver owns the Agent Client Protocol: one editor's connection,
// its sessions, and their events as updates.
//
// A request comes in through conn, which keeps the order, and is carried out by
// handlers. Each session has a frontend, whose parts decide what the editor is
// told. An encoder, v1 or v2, decides in which shape.
package acpserver

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// After the editor has gone, belay is gone within five seconds. Counted from then:
const (
	turnsEnd   = 3 * time.Second         // open turns end as cancelled
	serversEnd = 4300 * time.Millisecond // MCP servers that linger are killed
	outputEnd  = 4600 * time.Millisecond // what the editor has not read is dropped
)

// Serve speaks ACP to one editor until in ends, out fails or ctx ends. It then
// detaches the editor's sessions, whose tasks run on. At the end of in it first
// answers what it has read.
//
// If the agent is a host, its sessions are left at work instead, as by
// [engine.Session.Leave], and it can serve many editors at once. A session that
// another host holds is served through that host.
//
// A Read that is pending on in is not waited for; close in to release it.
func Serve(ctx context.Context, a *agent.Agent, in io.Reader, out io.Writer) error {
	c := newConn(ctx, (*engine.Registry)(a), out)
	defer c.stop()
	// Even replies fill their backlog in the end, and then this loop waits for the editor.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(serversEnd):
			c.editor.out.Refuse()
		case <-c.life.Done():
		}
	})()
	dispatcher := jsonrpc.Dispatcher{
		Out:     c.editor.out,
		Handle:  c.receive,
		Open:    &c.open,
		Batches: func() bool { return c.editor.can.batches },
	}
	if inputEnded := dispatcher.Run(ctx, in); inputEnded {
		return c.shutDown(ctx, turnsEnd)
	}
	return c.shutDown(ctx, 0)
}

func (c *conn) shutDown(ctx context.Context, grace time.Duration) error {
	began := time.Now()
	by := func(d time.Duration) (context.Context, context.CancelFunc) {
		return context.WithDeadline(context.WithoutCancel(ctx), began.Add(d))
	}
	// An editor that has stopped reading must not keep sessions from closing.
	defer time.AfterFunc(serversEnd, func() {
		c.editor.out.Refuse()
		if c.editor.hosted {
			c.handlers.sessions.endTenures() // or the end of their requests would cancel the turns
		}
		c.stop()
	}).Stop()
	c.order.wait()

	stopping, cancel := by(serversEnd)
	defer cancel()
	var (
		leaving sync.WaitGroup
		err     error
	)
	leaving.Go(func() { c.forwards.leave(stopping) })
	if c.editor.hosted {
		c.leaveSessions(stopping)
	} else {
		err = c.detachSessions(ctx, stopping, grace-time.Since(began))
	}
	leaving.Wait()
	c.replying.Wait()

	flushing, cancel := by(outputEnd)
	defer cancel()
	c.editor.close(flushing)
	return err
}

func (c *conn) leaveSessions(ctx context.Context) {
	var leaving sync.WaitGroup
	for _, s := range c.handlers.sessions.handles() {
		leaving.Go(func() { s.Leave(ctx) })
	}
	leaving.Wait()
	c.handlers.sessions.endTenures()
}

// detachSessions gives open turns grace, unless hurry ends.
func (c *conn) detachSessions(hurry, stopping context.Context, grace time.Duration) error {
	sessions := c.handlers.sessions.all()
	errs := make([]error, len(sessions))
	var detaching sync.WaitGroup
	for i, s := range sessions {
		defer context.AfterFunc(hurry, func() { _ = s.Detach(stopping, 0) })()
		detaching.Go(func() { errs[i] = s.Detach(stopping, grace) })
	}
	detaching.Wait()
	return errors.Join(errs...)
}
