package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/session"
)

// This file holds what clients can ask of a queue. The server's Backend says
// what each method promises.

const (
	defaultTTL  = 24 * time.Hour
	defaultPoll = time.Second
	// minRequestedTTL keeps a task from expiring between two polls of a client that asked for too short a
	// TTL.
	minRequestedTTL = 10 * time.Second
)

func (q *Queue) Tools() []job.Tool {
	var tools []job.Tool
	jobs := q.opts.Load().Jobs
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		j := jobs[name]
		tools = append(tools, job.Tool{
			Name: name, Description: j.Description, Schema: j.Params.Schema(), ReadOnly: j.ReadOnly,
			Async: j.Async || j.AsyncAfter > 0 || j.TaskOnly, AsyncAfter: j.AsyncAfter, TaskOnly: j.TaskOnly,
		})
	}
	return tools
}

func (q *Queue) Submit(ctx context.Context, request job.Request) (job.Task, error) {
	now, opts := time.Now(), q.opts.Load()
	r := store.Record{Source: opts.Source, Tool: request.Tool, Principal: request.Principal, Arguments: request.Arguments}
	p, err := opts.prepare(r)
	if err != nil {
		return job.Task{}, err
	}
	if opts.Store == "" && !opts.Labels.Cover(p.RunsOn) {
		return job.Task{}, fmt.Errorf("%w: %q runs on machines with the labels %q, and this is the only one and has %q", job.ErrNoTool, r.Tool, p.RunsOn, opts.Labels)
	}
	ttl := cmp.Or(p.TTL, defaultTTL)
	if request.TTL > 0 {
		ttl = min(ttl, max(request.TTL, minRequestedTTL))
	}
	r.Command, r.RunsOn = p.argv != nil, p.RunsOn
	r.Task = job.Task{
		ID: cmp.Or(request.ID, strings.ToLower(rand.Text())), Progress: session.Progress{State: session.Working, Message: job.QueuedMessage},
		Queued: true, Created: now, Updated: now, TTL: ttl, PollInterval: cmp.Or(p.PollInterval, defaultPoll),
	}
	// Not ctx: an abandoned write may still commit, and run a job that the client was told had failed.
	if err := q.records.Add(context.WithoutCancel(ctx), r, store.Limits{Workers: int(opts.Workers), Queue: int(opts.Queue)}); err != nil {
		return job.Task{}, err
	}
	q.wake.Notify()
	return r.Task, nil
}

// getOwned returns a task if it belongs to the principal. Every request about a task goes through it.
func (q *Queue) getOwned(ctx context.Context, principal, id string) (store.Record, error) {
	r, err := q.records.Get(ctx, id)
	if err != nil {
		return store.Record{}, err
	}
	if r.Principal != principal {
		return store.Record{}, job.ErrNoTask
	}
	if !r.State.Ended() && q.opts.Load().Store == "" {
		q.wake.Notify() // its server may have died while this one was idle
	}
	return r, nil
}

func (q *Queue) Get(ctx context.Context, principal, id string) (job.Task, error) {
	r, err := q.getOwned(ctx, principal, id)
	if err != nil {
		return job.Task{}, err
	}
	return r.View(), nil
}

func (q *Queue) List(ctx context.Context, principal, cursor string) (page []job.Task, next string, err error) {
	found, next, err := q.records.List(ctx, store.Filter{Source: q.opts.Load().Source, Principal: principal}, cursor)
	for _, r := range found {
		page = append(page, r.View())
	}
	return page, next, err
}

func (q *Queue) Watch(ctx context.Context, principal, id string) iter.Seq2[job.Task, error] {
	return func(yield func(job.Task, error) bool) {
		if _, err := q.getOwned(ctx, principal, id); err != nil {
			yield(job.Task{}, err)
			return
		}
		for r, err := range q.records.follow(ctx, id) {
			if err != nil {
				yield(job.Task{}, err)
			} else if !yield(r.View(), nil) {
				return
			}
		}
	}
}

func (q *Queue) Cancel(ctx context.Context, principal, id string) (t job.Task, late bool, err error) {
	if _, err := q.getOwned(ctx, principal, id); err != nil {
		return t, false, err
	}
	r, late, err := q.records.cancel(ctx, id)
	return r.Task, late, err
}

func (q *Queue) Answer(ctx context.Context, principal, id string, answers []session.Answer) error {
	if _, err := q.getOwned(ctx, principal, id); err != nil {
		return err
	}
	_, _, err := q.records.update(ctx, id, func(r *store.Record) {
		for _, a := range answers {
			if _, open := r.Questions[a.Key]; open {
				r.Answer(a)
			}
		}
	})
	return err
}

func (q *Queue) Log(ctx context.Context, principal, id string) (io.ReadCloser, error) {
	r, err := q.getOwned(ctx, principal, id)
	if err != nil {
		return nil, err
	}
	return q.records.log(ctx, r)
}
