package server

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// extensionTaskOf returns a task in the extension's dialect.
func extensionTaskOf(t job.Task, head envelope) task.Status {
	return task.Status{
		Summary: statusOf(t), ResultType: head.ResultType, ExtensionTTL: new(millis(t.TTL)), ExtensionInterval: millis(t.PollInterval),
		Meta: task.Meta{Subscription: head.Meta.Subscription, Count: task.Count{Done: t.Done, Total: t.Total}, Queued: t.Queued},
	}
}

// detailed returns the task with its questions, result or error.
func (r *request) detailed(t job.Task, head envelope) task.Status {
	view := extensionTaskOf(t, head)
	switch t.State {
	case session.InputRequired:
		view.Inputs = inputRequests(t.Questions)
	case session.Completed:
		if result, err := r.outcome(t); err == nil {
			view.Result, _ = json.Marshal(result) // it has only text, numbers and bytes
		}
	case session.Failed:
		view.Error = failure(t)
	}
	return view
}

// createExtension answers with the task, or with its result if that comes within maxWait.
func (r *request) createExtension(t job.Task, maxWait time.Duration) any {
	head := envelope{ResultType: "task"}
	if maxWait <= 0 {
		return extensionTaskOf(t, head)
	}
	return wait(func(ctx context.Context) (any, error) {
		defer r.cancelIfWithdrawn(ctx, t.ID)
		soon, cancel := context.WithTimeout(ctx, maxWait)
		defer cancel()
		for now, err := range watch(soon, r.backend, r.principal, t.ID) {
			if err != nil {
				break
			}
			t = now
			if t.State.Ended() {
				return r.outcome(t)
			}
			if t.State == session.InputRequired {
				break
			}
			r.reporter.report(r.send, t, resultMeta{})
		}
		return extensionTaskOf(t, head), nil
	})
}

func (r *request) getExtension(ctx context.Context) (any, error) {
	t, err := r.namedTask(ctx)
	return r.detailed(t, r.complete()), err
}

func (r *request) updateExtension(ctx context.Context) (any, error) {
	id, err := r.taskID()
	if err != nil {
		return nil, err
	}
	params, err := jsonrpc.DecodeParams[struct {
		Responses responses `json:"inputResponses"`
	}](r.params)
	if err != nil {
		return nil, err
	}
	return r.complete(), r.backend.Answer(ctx, r.principal, id, params.Responses.answers())
}

func (r *request) cancelExtension(ctx context.Context) (any, error) {
	id, err := r.taskID()
	if err == nil {
		_, _, err = r.backend.Cancel(ctx, r.principal, id)
	}
	return r.complete(), err
}

type listenParams struct {
	Filter struct {
		Tasks []string `json:"taskIds,omitzero"`
		Tools bool     `json:"toolsListChanged,omitempty"`
	} `json:"notifications"`
}

// listen subscribes to the principal's own tasks. It leaves out all other IDs, whether or not they exist.
func (r *request) listen(ctx context.Context) (any, error) {
	params, err := jsonrpc.DecodeParams[listenParams](r.params)
	if err != nil {
		return nil, err
	}
	wanted := params.Filter.Tasks
	switch {
	case len(wanted) > 0 && !r.extensionTasks():
		return nil, needsExtension("listening to tasks")
	case len(wanted) > maxFollowed:
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "one subscription takes at most %d tasks", maxFollowed)
	}
	agreed := wanted[:0]
	for _, id := range wanted {
		switch _, err := r.backend.Get(ctx, r.principal, id); {
		case err == nil && !slices.Contains(agreed, id):
			agreed = append(agreed, id)
		case err != nil && !errors.Is(err, job.ErrNoTask):
			return nil, err
		}
	}
	params.Filter.Tasks = agreed
	head := envelope{Meta: resultMeta{Subscription: r.id}}
	params.Filter.Tools = params.Filter.Tools && r.toolsCanChange()
	pushToolChanges := r.toolChanges(head)
	r.send(jsonrpc.Notify("notifications/subscriptions/acknowledged", struct {
		envelope
		listenParams
	}{head, params}))

	return subscription(func(ctx context.Context) (any, error) {
		var watchers sync.WaitGroup
		for _, id := range agreed {
			watchers.Go(func() { r.pushDetails(ctx, id, head) })
		}
		if params.Filter.Tools {
			pushToolChanges(ctx, r.send)
		}
		watchers.Wait()
		<-ctx.Done()
		return envelope{ResultType: "complete", Meta: head.Meta}, nil
	}), nil
}

func (r *request) pushDetails(ctx context.Context, id string, head envelope) {
	for t, err := range watch(ctx, r.backend, r.principal, id) {
		if err != nil {
			return
		}
		r.send(jsonrpc.Notify("notifications/tasks", r.detailed(t, head)))
	}
}
