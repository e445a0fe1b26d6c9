package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A remoteTask is the task that a call has become, and its follower's [task.Peer].
type remoteTask struct {
	*call
	id      string
	dialect task.Dialect

	mu sync.Mutex
	// bound is the connection that the task is followed on, if there is one.
	bound            *dial.Conn
	release, unwatch func()
}

// follow follows a task until it ends. conn is the connection that it was started on, or nil. first is
// zero when re-attaching.
func (c *call) follow(ctx context.Context, id string, dialect task.Dialect, conn *dial.Conn, first task.Status) (tool.Result, error) {
	t := &remoteTask{call: c, id: id, dialect: dialect}
	follower := task.NewFollower(id, dialect, c.client.opts.Timing(), t)
	follower.LeaveResult = c.client.opts.LeaveResults
	c.client.router.AddTask(c.toolCall.ID(), id, follower)
	t.bind(conn)

	reply, err := follower.Run(ctx, first)
	interrupted := ctx.Err() != nil && errors.Is(err, ctx.Err())
	switch {
	case interrupted && errors.Is(context.Cause(ctx), tool.ErrDetached):
		t.stopWatching() // but stay bound, so that the HTTP session is kept
		return tool.Result{}, err
	case interrupted, errors.Is(err, task.ErrTimeout):
		result, failed := t.cancel()
		switch {
		case result != nil:
			return *result, nil
		case interrupted:
			err = cmp.Or(failed, err)
		case failed != nil:
			err = errors.Join(err, failed)
		default:
			err = fmt.Errorf("%w, so belay cancelled it", err)
		}
	default:
		t.bind(nil)
	}
	return outcome(reply, err)
}

// outcome returns a task's result. For a failed task it keeps both the error and the output.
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
func (t *remoteTask) Request(ctx context.Context, method string, params task.Params) (json.RawMessage, error) {
	reply, err := t.request(ctx, method, params)
	if errors.Is(err, dial.ErrSessionEnded) {
		return t.request(ctx, method, params)
	}
	return reply, err
}

func (t *remoteTask) request(ctx context.Context, method string, params task.Params) (json.RawMessage, error) {
	t.mu.Lock()
	conn := t.bound
	t.mu.Unlock()
	if conn == nil || !conn.Alive() {
		var err error
		if conn, err = t.client.supervisor.Connect(ctx); err != nil {
			// Not wrapped: a refused handshake says nothing about the task.
			return nil, connectError{err}
		}
		t.bind(conn)
	}
	r := dial.Request{Method: method, Params: params, Name: params.TaskID}
	if method == "tasks/result" {
		return t.sendInteractive(ctx, conn, r)
	}
	return conn.Send(ctx, r)
}

// A connectError matches only [dial.ErrClosed], and hides any other cause from errors.Is and errors.As.
type connectError struct{ cause error }

func (e connectError) Error() string { return e.cause.Error() }

func (e connectError) Is(target error) bool {
	return target == dial.ErrClosed && errors.Is(e.cause, dial.ErrClosed)
}

// bind moves the task to a connection, or with nil releases its connection. Two of the task's requests may
// call it at once.
func (t *remoteTask) bind(to *dial.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bound != nil {
		t.unwatch()
		t.release()
	}
	t.bound = to
	if to != nil {
		t.release, t.unwatch = to.Retain(), sync.OnceFunc(to.Watch(t.id))
	}
}

func (t *remoteTask) stopWatching() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bound != nil {
		t.unwatch()
	}
}

// Report implements [task.Peer].
func (t *remoteTask) Report(state session.TaskState, message string, count task.Count) {
	t.progress.status(state, message, count)
}
