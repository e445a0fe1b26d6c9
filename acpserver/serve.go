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

// belay exits within five seconds of the editor's disconnect. The deadlines count from then.
const (
	turnsDeadline   = 3 * time.Second         // open turns end as cancelled
	serversDeadline = 4300 * time.Millisecond // MCP servers that linger are killed
	outputDeadline  = 4600 * time.Millisecond // what the editor has not read is dropped
)

// Serve speaks ACP to one editor until in ends, out fails or ctx ends. It then
// detaches the editor's sessions, whose tasks run on. At the end of in it first
// answers what it has read.
//
// If the agent is a host, its sessions are left at work instead, as by
// [engine.Session.Leave], and it can serve many editors at once, also in one session. A session that
// another host holds is served through that host.
//
// A Read that is pending on in is not waited for; close in to release it.
func Serve(ctx context.Context, a *agent.Agent, in io.Reader, out io.Writer) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	c := newConn(ctx, (*engine.Registry)(a), out)
	c.editor.hangUp = hangUp
	defer c.stop()
	// If the editor stops reading, even replies fill their backlog in the end, and the dispatcher
	// blocks. Refusing further output frees it.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(serversDeadline):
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
		return c.shutDown(ctx, turnsDeadline)
	}
	return c.shutDown(ctx, 0)
}

func (c *conn) shutDown(ctx context.Context, grace time.Duration) error {
	began := time.Now()
	by := func(d time.Duration) (context.Context, context.CancelFunc) {
		return context.WithDeadline(context.WithoutCancel(ctx), began.Add(d))
	}
	// An editor that has stopped reading must not keep sessions from closing.
	defer time.AfterFunc(serversDeadline, func() {
		c.editor.out.Refuse()
		if c.editor.inHost {
			c.handlers.sessions.endAttachments() // first, or c.stop would cancel the turns with their prompts
		}
		c.stop()
	}).Stop()
	c.order.wait()

	stopping, cancel := by(serversDeadline)
	defer cancel()
	var (
		leaving sync.WaitGroup
		err     error
	)
	leaving.Go(func() { c.hostLinks.leave(stopping) })
	if c.editor.inHost {
		c.leaveSessions(stopping)
	} else {
		err = c.detachSessions(ctx, stopping, grace-time.Since(began))
	}
	leaving.Wait()
	c.replying.Wait()

	flushing, cancel := by(outputDeadline)
	defer cancel()
	c.editor.close(flushing)
	return err
}

func (c *conn) leaveSessions(ctx context.Context) {
	var leaving sync.WaitGroup
	for _, s := range c.handlers.sessions.withEnded() {
		leaving.Go(func() { s.Leave(ctx) })
	}
	leaving.Wait()
	c.handlers.sessions.endAttachments()
}

// detachSessions gives open turns the time grace to finish, or less if hurry ends first.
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
