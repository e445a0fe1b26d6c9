package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/tool"
)

const (
	// An abandoned call may be about to become a task, whose ID is needed to cancel or store it. So the
	// reply is awaited until the call is this old: long if a task was asked for, briefly if the server may
	// choose to make one.
	askedTaskWait  = 30 * time.Second
	chosenTaskWait = time.Second
	// lateHTTPWait is short, since some HTTP servers stop only when their stream is closed.
	lateHTTPWait = 2 * time.Second
	// cancelTimeout bounds telling a server of a cancellation.
	cancelTimeout = 10 * time.Second
)

var errTimedOut = errors.New("the call timed out")

// exchange sends one round of a call. It returns a task's handle even if ctx ended meanwhile.
func (c *call) exchange(ctx context.Context, conn *dial.Conn, r dial.Request, params callParams) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var wait time.Duration
	if params.Task != nil {
		wait = askedTaskWait
	} else if r.Method == "tools/call" && conn.HasExtension() && c.client.entry.TasksMode != config.TasksNever {
		wait = chosenTaskWait
	}
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	deadline := time.Now().Add(wait)
	defer context.AfterFunc(ctx, func() {
		lifetime.Sleep(waiting, time.Until(deadline))
		giveUp()
	})()
	limit := cmp.Or(c.client.entry.Timeout, c.client.opts.Timing().Timeout, math.MaxInt64)
	defer c.timeout.start(limit, giveUp)()

	r.ID, r.Params, r.Progress = dial.NewRequestID(), params, c.toolCall.ID()
	sent := c.begin(ctx, conn, r)
	select {
	case <-sent.done:
		return sent.reply, sent.err
	case <-waiting.Done():
	}
	if wait > 0 && errors.Is(context.Cause(ctx), tool.ErrDetached) {
		sent.abort() // it may have become a task, which must keep running
		return nil, ctx.Err()
	}
	if wait == 0 || !c.client.work.TryGo(func() { c.cancelLateTask(conn, sent) }) {
		sent.abort()
	}
	telling, cancel := context.WithTimeout(conn.Context(), cancelTimeout)
	defer cancel()
	_ = conn.Withdraw(telling, r.ID) // a server may ignore it anyway
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: it made no progress for %v (the server's timeout setting, or tasks.timeout), and was cancelled; it may have done part of its work", errTimedOut, limit))
}

// A pending request has its reply or error once done is closed.
type pending struct {
	abort context.CancelFunc
	done  chan struct{}
	reply json.RawMessage
	err   error
}

// begin sends a request that can outlive its call.
func (c *call) begin(ctx context.Context, conn *dial.Conn, r dial.Request) *pending {
	open, abort := lifetime.Either(context.WithoutCancel(ctx), c.client.work.Context())
	p := &pending{abort: abort, done: make(chan struct{})}
	if !c.client.work.TryGo(func() {
		defer close(p.done)
		defer abort()
		defer fault.CatchPanic(func(bug error) { p.err = dial.Permanent(bug) })
		p.reply, p.err = c.sendInteractive(open, conn, r)
	}) {
		abort()
		p.err = dial.ErrClosed
		close(p.done)
	}
	return p
}

// cancelLateTask is for a server that answers with a task although the call was withdrawn.
func (c *call) cancelLateTask(conn *dial.Conn, sent *pending) {
	wait := askedTaskWait
	if c.client.entry.URL != "" {
		wait = lateHTTPWait
	}
	defer time.AfterFunc(wait, sent.abort).Stop()
	<-sent.done
	if late, _, isTask := task.Created(sent.reply); isTask {
		telling, cancel := context.WithTimeout(conn.Context(), cancelTimeout)
		defer cancel()
		_, _ = conn.Send(telling, dial.Request{Method: "tasks/cancel", Params: task.Params{TaskID: late.ID}, Name: late.ID}) // no one is left to tell of a failure
	}
}

// sendInteractive sends a request during which the server may put questions to the user.
func (c *call) sendInteractive(ctx context.Context, conn *dial.Conn, r dial.Request) (json.RawMessage, error) {
	ctx, done := c.client.router.Expect(ctx, c.toolCall.ID())
	defer done()
	return conn.Send(ctx, r)
}
