package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
)

// This file holds what clients can ask of a queue. The server's Backend says
// what each method promises.

const (
	defaultTTL  = 24 * time.Hour
	defaultPoll = time.Second
	// minTTLWish keeps a task from expiring between two polls of a client that asked for too little.
	minTTLWish = 10 * time.Second
)

func (q *Queue) Tools() []job.Tool {
	var tools []job.Tool
	for _, name := range slices.Sorted(maps.Keys(q.opts.Jobs)) {
		j := q.opts.Jobs[name]
		tools = append(tools, job.Tool{
			Name: name, Description: j.Description, Schema: j.Params.Schema(), ReadOnly: j.ReadOnly,
			Async: j.Async || j.AsyncAfter > 0 || j.TaskOnly, AsyncAfter: j.AsyncAfter, TaskOnly: j.TaskOnly,
		})
	}
	return tools
}

func (q *Queue) Submit(ctx context.Context, request job.Request) (job.Task, error) {
	now := time.Now()
	r := record{Source: q.opts.Source, Tool: request.Tool, Principal: request.Principal, Arguments: request.Arguments}
	p, err := q.prepare(r)
	if err != nil {
		return job.Task{}, err
	}
	ttl := cmp.Or(p.TTL, defaultTTL)
	if request.TTL > 0 {
		ttl = min(ttl, max(request.TTL, minTTLWish))
	}
	r.Command = p.argv != nil
	r.Task = job.Task{
		ID: strings.ToLower(rand.Text()), Progress: session.Progress{State: session.Working, Message: job.Queued},
		Created: now, Updated: now, TTL: ttl, PollInterval: cmp.Or(p.PollInterval, defaultPoll),
	}
	// Not ctx: a write that is given up may still land, and run a job that was refused.
	if err := q.store.add(context.WithoutCancel(ctx), r, q.limit); err != nil {
		return job.Task{}, err
	}
	q.wakeDispatcher()
	return r.Task, nil
}

// own is the check that every request about a task goes through.
func (q *Queue) own(ctx context.Context, principal, id string) (record, error) {
	r, err := q.store.get(ctx, id)
	if err != nil {
		return record{}, err
	}
	if r.Principal != principal {
		return record{}, job.ErrNoTask
	}
	if !r.State.Ended() {
		q.wakeDispatcher() // its server may have died while this one slept
	}
	return r, nil
}

func (q *Queue) Get(ctx context.Context, principal, id string) (job.Task, error) {
	r, err := q.own(ctx, principal, id)
	if err != nil {
		return job.Task{}, err
	}
	return r.view(), nil
}

func (q *Queue) List(ctx context.Context, principal, cursor string) (page []job.Task, next string, err error) {
	found, next, err := q.store.list(ctx, q.opts.Source, principal, cursor)
	for _, r := range found {
		page = append(page, r.view())
	}
	return page, next, err
}

func (q *Queue) Watch(ctx context.Context, principal, id string) iter.Seq2[job.Task, error] {
	return func(yield func(job.Task, error) bool) {
		if _, err := q.own(ctx, principal, id); err != nil {
			yield(job.Task{}, err)
			return
		}
		for r, err := range q.follow(ctx, id) {
			if err != nil {
				yield(job.Task{}, err)
			} else if !yield(r.view(), nil) {
				return
			}
		}
	}
}

func (q *Queue) Cancel(ctx context.Context, principal, id string) (t job.Task, late bool, err error) {
	if _, err := q.own(ctx, principal, id); err != nil {
		return t, false, err
	}
	late = true
	r, err := q.update(ctx, id, func(r *record) {
		late = false
		r.end(session.Cancelled, "cancelled", nil)
	})
	if err == nil && !late && r.Command {
		// Its worker does so too, but this server may be gone before that wakes.
		_ = runner.Attach(q.folder(id)).Stop() // it has no folder while it is queued
	}
	return r.Task, late, err
}

func (q *Queue) Answer(ctx context.Context, principal, id string, answers []session.Answer) error {
	if _, err := q.own(ctx, principal, id); err != nil {
		return err
	}
	_, err := q.update(ctx, id, func(r *record) {
		for _, a := range answers {
			if _, open := r.Questions[a.Key]; open {
				r.recordAnswer(a)
			}
		}
	})
	return err
}

func (q *Queue) Log(ctx context.Context, principal, id string) (string, error) {
	r, err := q.own(ctx, principal, id)
	if err == nil && !r.Command {
		err = fmt.Errorf("%w: this one has no log", job.ErrNoTask)
	}
	if err != nil {
		return "", err
	}
	run := runner.Attach(q.folder(id))
	return run.Output(run.Peek(), runner.MaxLog), nil
}
