package front

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// An extensionTask is a task in the extension's dialect.
type extensionTask struct {
	envelope
	taskStatus
	TTL          int64                   `json:"ttlMs"`
	PollInterval int64                   `json:"pollIntervalMs,omitempty"`
	Requests     map[string]inputRequest `json:"inputRequests,omitempty"`
	Result       *toolResult             `json:"result,omitempty"`
	Error        *jsonrpc.Error          `json:"error,omitempty"`
}

func extensionTaskOf(t job.Task, head envelope) extensionTask {
	head.Meta.Count, head.Meta.Queued = count{t.Done, t.Total}, t.Message == job.Queued
	return extensionTask{envelope: head, taskStatus: statusOf(t), TTL: t.TTL.Milliseconds(), PollInterval: t.PollInterval.Milliseconds()}
}

// detailed returns the task with its questions, result or error.
func (r *request) detailed(t job.Task, head envelope) extensionTask {
	view := extensionTaskOf(t, head)
	switch t.State {
	case session.InputRequired:
		view.Requests = inputRequests(t.Questions)
	case session.Completed:
		view.Result, _ = r.outcome(t) // a completed task has a result
	case session.Failed:
		view.Error = failure(t)
	}
	return view
}

// createExtension answers with the task, or with its result if that comes
// within patience.
func (r *request) createExtension(t job.Task, patience time.Duration) any {
	head := envelope{ResultType: "task"}
	if patience <= 0 {
		return extensionTaskOf(t, head)
	}
	return wait(func(ctx context.Context) (any, error) {
		defer r.cancelIfWithdrawn(ctx, t.ID)
		soon, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		for now, err := range r.backend.Watch(soon, r.principal, t.ID) {
			if err != nil {
				break
			}
			if t = now; t.State.Ended() {
				return r.outcome(t)
			}
			if t.State == session.InputRequired {
				break
			}
			r.meter.report(r.send, t, resultMeta{})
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
	} `json:"notifications"`
}

// listen agrees to the principal's own tasks, and leaves out all other ids alike.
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
	r.send(jsonrpc.Notify("notifications/subscriptions/acknowledged", struct {
		envelope
		listenParams
	}{head, params}))

	return subscription(func(ctx context.Context) (any, error) {
		var watchers sync.WaitGroup
		for _, id := range agreed {
			watchers.Go(func() { r.pushDetails(ctx, id, head) })
		}
		watchers.Wait()
		<-ctx.Done()
		return envelope{ResultType: "complete", Meta: head.Meta}, nil
	}), nil
}

func (r *request) pushDetails(ctx context.Context, id string, head envelope) {
	for t, err := range r.backend.Watch(ctx, r.principal, id) {
		if err != nil {
			return
		}
		r.send(jsonrpc.Notify("notifications/tasks", r.detailed(t, head)))
	}
}
