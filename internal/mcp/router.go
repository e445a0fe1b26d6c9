package mcp

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/belay/belay/internal/mcp/task"
)

// A callReceiver takes the messages about one running call.
type callReceiver interface {
	// Progress must not block. It is not called once the call is removed.
	Progress(done, total float64, message string)
	// Answer returns the client's answer to the server's request.
	Answer(ctx context.Context, key string, request task.Request) (json.RawMessage, error)
}

// A taskReceiver takes the messages about one task. Neither method may block.
type taskReceiver interface {
	Push(task.Status)
	Active()
}

// A router takes a server's progress, statuses and requests to the running call that they belong to. It is
// the handler of that server's connections.
type router struct {
	// These handle the messages that belong to no call. listChanged must not block.
	listChanged func()
	roots       func() (json.RawMessage, error)

	mu    sync.Mutex
	calls map[string]*route // by call ID, which is also the progress token
	tasks map[string]*route // the same, by task ID
	early earlyPushes
	idle  chan struct{} // closed while there is no call
}

type route struct {
	call     callReceiver
	taskID   string
	follower taskReceiver
	// waiting counts the open requests during which the server may ask something.
	waiting int
}

// newRouter returns a router with no calls.
func newRouter(listChanged func(), roots func() (json.RawMessage, error)) *router {
	r := &router{listChanged: listChanged, roots: roots, calls: map[string]*route{}, tasks: map[string]*route{}, idle: make(chan struct{})}
	close(r.idle)
	return r
}

// Add routes to a call until remove is called.
func (r *router) Add(id string, call callReceiver) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.calls) == 0 {
		r.idle = make(chan struct{})
	}
	to := &route{call: call}
	r.calls[id] = to
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.tasks[to.taskID] == to {
			delete(r.tasks, to.taskID)
		}
		if r.calls[id] != to {
			return // a later call with this ID has taken over
		}
		delete(r.calls, id)
		if len(r.calls) == 0 {
			close(r.idle)
		}
	}
}

// AddTask routes a task's messages to the call that has become it.
func (r *router) AddTask(callID, taskID string, follower taskReceiver) {
	r.mu.Lock()
	defer r.mu.Unlock()
	to := r.calls[callID]
	if to == nil {
		return
	}
	to.taskID, to.follower = taskID, follower
	r.tasks[taskID] = to
	if early, ok := r.early.take(taskID); ok {
		follower.Push(early)
	}
}

// Busy reports whether a call is running.
func (r *router) Busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.calls) > 0
}

// Idle returns a channel that is closed as soon as no call is running.
func (r *router) Idle() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.idle
}
