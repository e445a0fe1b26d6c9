package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// follow takes a task to its end. on is the connection that it is known on,
// if there is one; first is zero when re-attaching.
func (c *call) follow(ctx context.Context, id string, dialect task.Dialect, on *conn, first task.Status) (tool.Result, error) {
	s := c.server
	follower := task.NewFollower(id, dialect, s.set.host.Timing(), c)
	s.mu.Lock()
	c.taskID, c.follower, s.tasks[id] = id, follower, c
	if early, ok := s.early.take(id); ok {
		follower.Push(early)
	}
	s.mu.Unlock()
	c.bind(on)

	reply, err := follower.Run(ctx, first)
	interrupted := ctx.Err() != nil && errors.Is(err, ctx.Err())
	switch {
	case interrupted && errors.Is(context.Cause(ctx), tool.ErrDetached):
		c.stopWatching() // but stay bound, so that the HTTP session is kept
		return tool.Result{}, err
	case interrupted:
		if failed := c.cancel(); failed != nil {
			err = failed
		}
	case errors.Is(err, task.ErrTimeout):
		if failed := c.cancel(); failed != nil {
			err = errors.Join(err, failed)
		} else {
			err = fmt.Errorf("%w, so belay cancelled it", err)
		}
	default:
		c.bind(nil)
	}
	return outcome(reply, err)
}

// outcome keeps both what a failed task said and what it returned.
func outcome(reply json.RawMessage, failure error) (tool.Result, error) {
	if reply == nil {
		return tool.Result{}, failure
	}
	result, err := parseResult(reply)
	if failure != nil {
		return tool.Result{Content: append(session.Plain(failure.Error()), result.Content...), IsError: true}, nil
	}
	return result, err
}

// Request implements [task.Peer]. It stays on the task's own connection while
// that lives, and then tries a new one: a server may well know a task that
// another process or session started.
func (c *call) Request(ctx context.Context, method string, params task.Params) (json.RawMessage, error) {
	reply, err := c.request(ctx, method, params)
	if errors.Is(err, transport.ErrSessionTerminated) {
		return c.request(ctx, method, params)
	}
	return reply, err
}

func (c *call) request(ctx context.Context, method string, params task.Params) (json.RawMessage, error) {
	c.binding.Lock()
	on := c.bound
	c.binding.Unlock()
	if on == nil || !on.alive() {
		var err error
		if on, err = c.server.connect(ctx); err != nil {
			// Not wrapped: a refused handshake is no word on the task.
			return nil, connectError{err}
		}
		c.bind(on)
	}
	r := request{method: method, params: params, name: params.TaskID}
	if method == "tasks/result" {
		return c.converse(ctx, on, r)
	}
	if method == "tasks/get" {
		select {
		case on.polls <- struct{}{}:
			defer func() { <-on.polls }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return on.send(ctx, r)
}

// maxPolls bounds a connection's open polls, so that a thousand tasks that are
// due together do not open a thousand sockets.
const maxPolls = 32

// A connectError hides its cause from all but the question whether the server was stopped.
type connectError struct{ cause error }

func (e connectError) Error() string { return e.cause.Error() }

func (e connectError) Is(target error) bool {
	return target == errClosed && errors.Is(e.cause, errClosed)
}

// bind moves the task to a connection, or off any.
func (c *call) bind(to *conn) {
	c.stopWatching()
	c.binding.Lock()
	defer c.binding.Unlock()
	if c.bound != nil {
		c.bound.needed.Add(-1)
	}
	if c.bound = to; to != nil {
		to.needed.Add(1)
		c.unwatch = to.watch(c.taskID)
	}
}

func (c *call) stopWatching() {
	c.binding.Lock()
	defer c.binding.Unlock()
	if c.unwatch != nil {
		c.unwatch()
		c.unwatch = nil
	}
}

// Report implements [task.Peer].
func (c *call) Report(state session.TaskState, message string, count task.Count) {
	c.gauge.status(state, message, count)
}
