package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/panics"
	"github.com/belay/belay/tool"
)

const (
	// A call that is given up may be about to become a task, whose id is needed
	// to cancel or store it. So the reply is awaited until the call is this old:
	// long if a task was asked for, briefly if the server may choose one.
	askedTaskWait  = 30 * time.Second
	chosenTaskWait = time.Second
	// lateHTTPWait is short, since some HTTP servers stop only when their stream is closed.
	lateHTTPWait = 2 * time.Second
	// cancelTimeout bounds telling a server of a cancellation.
	cancelTimeout = 10 * time.Second
	// callTimeout is how long a plain call may go without progress.
	callTimeout = 120 * time.Second
)

var errSilent = errors.New("the call timed out")

// exchange sends one round of a call. It returns a task's handle even if ctx ended meanwhile.
func (c *call) exchange(ctx context.Context, on *conn, r request, params callParams) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var wait time.Duration
	if params.Task != nil {
		wait = askedTaskWait
	} else if r.method == "tools/call" && on.hasExtension() && c.server.entry.TasksMode != config.TasksNever {
		wait = chosenTaskWait
	}
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	deadline := time.Now().Add(wait)
	defer context.AfterFunc(ctx, func() { pause(waiting, time.Until(deadline)); giveUp() })()
	limit := cmp.Or(c.server.entry.Timeout, callTimeout)
	defer c.clock.start(limit, giveUp)()

	r.id, r.params, r.progress = newRequestID(), params, c.link.ID()
	sent := c.begin(ctx, on, r)
	select {
	case <-sent.done:
		return sent.reply, sent.err
	case <-waiting.Done():
	}
	if wait > 0 && errors.Is(context.Cause(ctx), tool.ErrDetached) {
		sent.hangUp() // it may be a task, and those run on
		return nil, ctx.Err()
	}
	if wait == 0 || !c.server.background(func() { c.cancelLateTask(on, sent) }) {
		sent.hangUp()
	}
	telling, cancel := context.WithTimeout(on.life, cancelTimeout)
	defer cancel()
	_ = on.withdraw(telling, r.id) // a server may ignore it anyway
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: it made no progress for %v (the server's timeout setting), and was cancelled; it may have done part of its work", errSilent, limit))
}

// A pending request has its reply or error once done is closed.
type pending struct {
	hangUp context.CancelFunc
	done   chan struct{}
	reply  json.RawMessage
	err    error
}

// begin sends a request that can outlast its call.
func (c *call) begin(ctx context.Context, on *conn, r request) *pending {
	open, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	p := &pending{hangUp: hangUp, done: make(chan struct{})}
	if !c.server.background(func() {
		defer close(p.done)
		defer hangUp()
		defer panics.Catch(func(bug error) { p.err = hopeless{bug} })
		defer context.AfterFunc(c.server.set.life, hangUp)()
		p.reply, p.err = c.converse(open, on, r)
	}) {
		hangUp()
		p.err = errClosed
		close(p.done)
	}
	return p
}

// cancelLateTask is for a server that answers with a task although the call was withdrawn.
func (c *call) cancelLateTask(on *conn, sent *pending) {
	wait := askedTaskWait
	if c.server.entry.URL != "" {
		wait = lateHTTPWait
	}
	defer time.AfterFunc(wait, sent.hangUp).Stop()
	<-sent.done
	if late, _, isTask := task.Created(sent.reply); isTask {
		telling, cancel := context.WithTimeout(on.life, cancelTimeout)
		defer cancel()
		_, _ = on.send(telling, request{method: "tasks/cancel", params: task.Params{TaskID: late.ID}, name: late.ID}) // no one is left to tell of a failure
	}
}

// converse sends a request during which the server may put questions to the user.
func (c *call) converse(ctx context.Context, on *conn, r request) (json.RawMessage, error) {
	listen := func(n int) {
		c.server.mu.Lock()
		defer c.server.mu.Unlock()
		c.listening += n
	}
	listen(+1)
	defer listen(-1)
	return on.send(context.WithValue(ctx, callKey{}, c), r)
}

// A clock runs down while a call gives no sign of life, and no one is being asked anything.
type clock struct {
	mu    sync.Mutex
	timer *time.Timer // nil while no request is open
	limit time.Duration
	held  int
}

func (c *clock) start(limit time.Duration, expired func()) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer, c.limit = time.AfterFunc(limit, expired), limit
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timer.Stop()
		c.timer = nil
	}
}

// hold stops the clock for +1, frees it for -1, and winds it up in any case.
func (c *clock) hold(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held += n; c.timer != nil && c.held > 0 {
		c.timer.Stop()
	} else if c.timer != nil {
		c.timer.Reset(c.limit)
	}
}
