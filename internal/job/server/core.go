package server

import (
	"context"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// maxRequestedTTL keeps the TTL that a client asks for from overflowing a Duration.
const maxRequestedTTL = 100 * 365 * 24 * time.Hour

func statusOf(t job.Task) task.Summary {
	const layout = "2006-01-02T15:04:05.000Z"
	return task.Summary{ID: t.ID, State: t.State, Message: t.Message, Created: t.Created.UTC().Format(layout), Updated: t.Updated.UTC().Format(layout)}
}

func millis(d time.Duration) float64 { return float64(d.Milliseconds()) }

// coreTaskOf returns a task as protocol version 2025-11-25 has it. There, unlike in
// the extension, a result with isError makes it failed.
func coreTaskOf(t job.Task) task.Status {
	if t.State == session.Completed && t.Result != nil && t.Result.IsError {
		t.State = session.Failed
	}
	return task.Status{Summary: statusOf(t), CoreTTL: new(millis(t.TTL)), CoreInterval: millis(t.PollInterval)}
}

func (r *request) taskID() (string, error) {
	params, err := jsonrpc.DecodeParams[task.Ref](r.params)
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
func (r *request) createCore(ctx context.Context, submission job.Request, ttlMillis float64) (any, error) {
	submission.TTL = time.Duration(min(max(ttlMillis, 0)*float64(time.Millisecond), float64(maxRequestedTTL)))
	if r.session != "" {
		submission.ID = r.session.newTaskID()
		r.feed.reserve(submission.ID)
	}
	t, err := r.backend.Submit(ctx, submission)
	if err != nil {
		return nil, err
	}
	r.afterAnswer = func() { r.feed.add(t, r.reporter) }
	return task.CoreCreation{Task: coreTaskOf(t)}, nil
}

func (r *request) getCore(ctx context.Context) (any, error) {
	t, err := r.namedTask(ctx)
	if err != nil {
		return nil, err
	}
	r.afterAnswer = func() { r.feed.add(t, nil) } // a client that has reconnected gets pushes again
	return coreTaskOf(t), nil
}

func (r *request) resultCore(ctx context.Context) (any, error) {
	named, err := r.namedTask(ctx) // checked first, since the wait would silently last through an outage
	if err != nil {
		return nil, err
	}
	id := named.ID
	return wait(func(ctx context.Context) (any, error) {
		related := resultMeta{Task: task.Ref{ID: id}}
		t, err := r.awaitEnd(ctx, id, r.feed.reporter(id), related)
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
	tasks := make([]task.Status, len(page))
	for i, t := range page {
		tasks[i] = coreTaskOf(t)
	}
	return struct {
		Tasks []task.Status `json:"tasks"`
		Next  string        `json:"nextCursor,omitempty"`
	}{tasks, next}, err
}

func (r *request) cancelCore(ctx context.Context) (any, error) {
	id, err := r.taskID()
	if err != nil {
		return nil, err
	}
	t, late, err := r.backend.Cancel(ctx, r.principal, id)
	if err == nil && late {
		err = jsonrpc.Errorf(jsonrpc.InvalidParams, "the task cannot be cancelled: it is already %s", coreTaskOf(t).State)
	}
	return coreTaskOf(t), err
}
