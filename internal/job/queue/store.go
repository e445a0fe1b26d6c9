package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/session"
)

// A store is all that servers share, and the seam for another database. Each
// method is atomic among all servers, and durable when it returns.
//
// A server holds a worker for a task from claim or adopt until release.
type store interface {
	// add queues a task, or fails with [job.ErrFull].
	add(ctx context.Context, r record, limit limits) error
	// get fails with [job.ErrNoTask], also for a task that has expired.
	get(ctx context.Context, id string) (record, error)
	list(ctx context.Context, source, principal, cursor string) (page []record, next string, err error)
	// update changes a task unless it has ended, and returns it as it is then.
	update(ctx context.Context, id string, change func(*record)) (record, error)
	// claim takes a source's oldest queued task, if a worker is free.
	claim(ctx context.Context, source string, limit limits) (r record, ok bool, err error)
	// adopt takes over the workers of servers that have died.
	adopt(ctx context.Context) ([]record, error)
	release(ctx context.Context, id string) error
	// expire removes expired tasks, after calling forget with each one's ID.
	expire(ctx context.Context, forget func(id string)) error
	// nextLook says when another server may have left something to do, or a
	// task expires. It is zero if neither is in sight.
	nextLook(ctx context.Context, source string) (time.Time, error)
	close() error
}

// limits count across servers: workers for the whole store, queue for a source.
type limits struct{ workers, queue int }

// A record is a task as it is stored.
type record struct {
	job.Task
	// Source names the set of jobs that Tool is one of.
	Source    string          `json:"source"`
	Tool      string          `json:"tool"`
	Principal string          `json:"principal,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Command is set if a runner runs it, and not a function in its server.
	Command bool                      `json:"command,omitempty"`
	Answers map[string]session.Answer `json:"answers,omitempty"`
}

// end makes the record final. Its TTL counts from its creation, but a client
// always has at least half of it left to fetch the result.
func (r *record) end(state session.TaskState, message string, result *job.Result) {
	r.State, r.Message, r.Result, r.Questions, r.Answers = state, message, result, nil, nil
	r.TTL = max(r.TTL, (time.Since(r.Created) + r.TTL/2).Truncate(time.Millisecond))
}

// view returns the task as a client sees it. A running one never expires.
func (r record) view() job.Task {
	t := r.Task
	if age := time.Since(t.Created); !t.State.Ended() && age > t.TTL/2 {
		t.TTL *= 2 + age/t.TTL
	}
	return t
}
