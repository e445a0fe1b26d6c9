package front

import (
	"context"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// maxTTLWish keeps a client's wish from overflowing a Duration.
const maxTTLWish = 100 * 365 * 24 * time.Hour

type taskName struct {
	ID string `json:"taskId"`
}

// taskStatus is what the two dialects say alike about a task.
type taskStatus struct {
	taskName
	Status  session.TaskState `json:"status"`
	Message string            `json:"statusMessage,omitempty"`
	Created string            `json:"createdAt"`
	Updated string            `json:"lastUpdatedAt"`
}

func statusOf(t job.Task) taskStatus {
	const layout = "2006-01-02T15:04:05.000Z"
	return taskStatus{taskName{t.ID}, t.State, t.Message, t.Created.UTC().Format(layout), t.Updated.UTC().Format(layout)}
}

// A coreTask is a task in protocol version 2025-11-25.
type coreTask struct {
	taskStatus
	TTL          int64 `json:"ttl"`
	PollInterval int64 `json:"pollInterval,omitempty"`
}

func coreTaskOf(t job.Task) coreTask {
	return coreTask{statusOf(t), t.TTL.Milliseconds(), t.PollInterval.Milliseconds()}
}

func (r *request) taskID() (string, error) {
	params, err := jsonrpc.DecodeParams[taskName](r.params)
	if err == nil && params.ID == "" {
		err = jsonrpc.Errorf(jsonrpc.InvalidParams, "the params lack taskId")
	}
	return params.ID, err
}

func (r *request) namedTask(ctx context.Context) (job.Task, error) {
	id, err := r.taskID()
	if err != nil {
		return job.Task{}, err
	}
	return r.backend.Get(ctx, r.principal, id)
}

// createCore refuses bad arguments with an error, unlike a plain call: a tool's
// result is no valid answer to a request for a task.
func (r *request) createCore(ctx context.Context, wish job.Request, ttlMillis float64) (any, error) {
	wish.TTL = time.Duration(min(max(ttlMillis, 0)*float64(time.Millisecond), float64(maxTTLWish)))
	t, err := r.backend.Submit(ctx, wish)
	if err != nil {
		return nil, err
	}
	r.then = func() { r.feed.add(t, r.meter) }
	return struct {
		Task coreTask `json:"task"`
	}{coreTaskOf(t)}, nil
}

func (r *request) getCore(ctx context.Context) (any, error) {
	t, err := r.namedTask(ctx)
	if err != nil {
		return nil, err
	}
	r.then = func() { r.feed.add(t, nil) } // a client that has come back gets pushes again
	return coreTaskOf(t), nil
}

func (r *request) resultCore(context.Context) (any, error) {
	id, err := r.taskID()
	if err != nil {
		return nil, err
	}
	return wait(func(ctx context.Context) (any, error) {
		related := resultMeta{Task: taskName{id}}
		t, err := r.attend(ctx, id, r.feed.meter(id), related)
		if err != nil {
			return nil, err
		}
		result, err := r.outcome(t)
		if err != nil {
			return nil, err
		}
		result.Meta = related
		return result, nil
	}), nil
}

func (r *request) listCore(ctx context.Context) (any, error) {
	params, err := jsonrpc.DecodeParams[struct {
		Cursor string `json:"cursor"`
	}](r.params)
	if err != nil {
		return nil, err
	}
	page, next, err := r.backend.List(ctx, r.principal, params.Cursor)
	tasks := make([]coreTask, len(page))
	for i, t := range page {
		tasks[i] = coreTaskOf(t)
	}
	return struct {
		Tasks []coreTask `json:"tasks"`
		Next  string     `json:"nextCursor,omitempty"`
	}{tasks, next}, err
}

func (r *request) cancelCore(ctx context.Context) (any, error) {
	id, err := r.taskID()
	if err != nil {
		return nil, err
	}
	t, late, err := r.backend.Cancel(ctx, r.principal, id)
	if err == nil && late {
		err = jsonrpc.Errorf(jsonrpc.InvalidParams, "the task cannot be cancelled: it is already %s", t.State)
	}
	return coreTaskOf(t), err
}
