// Package route owns the way from what one MCP server sends unasked (progress,
// statuses and requests) to the running call that it is about.
package route

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/belay/belay/internal/mcp/task"
)

// A Call takes the messages about one running call.
type Call interface {
	// Progress must not block. It is not called once the call is removed.
	Progress(done, total float64, message string)
	// Answer returns the client's answer to the server's request.
	Answer(ctx context.Context, key string, request task.Request) (json.RawMessage, error)
}

// A Follower takes the messages about one task. Neither method may block.
type Follower interface {
	Push(task.Status)
	Active()
}

// Options say where the messages go that are about no call.
type Options struct {
	// ListChanged must not block.
	ListChanged func()
	// Roots returns the result of roots/list.
	Roots func() (json.RawMessage, error)
}

// A Router knows a server's running calls. It is the handler of that server's connections.
type Router struct {
	opts Options

	mu    sync.Mutex
	calls map[string]*target // by call ID, which is also the progress token
	tasks map[string]*target // the same, by task ID
	early earlyPushes
	idle  chan struct{} // closed while there is no call
}

type target struct {
	call     Call
	taskID   string
	follower Follower
	// waiting counts the open requests during which the server may ask something.
	waiting int
}

// New returns a router with no calls.
func New(opts Options) *Router {
	r := &Router{opts: opts, calls: map[string]*target{}, tasks: map[string]*target{}, idle: make(chan struct{})}
	close(r.idle)
	return r
}

// Add routes to a call until remove is called.
func (r *Router) Add(id string, call Call) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.calls) == 0 {
		r.idle = make(chan struct{})
	}
	to := &target{call: call}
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
func (r *Router) AddTask(callID, taskID string, follower Follower) {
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
func (r *Router) Busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.calls) > 0
}

// Idle returns a channel that is closed as soon as no call is running.
func (r *Router) Idle() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.idle
}
