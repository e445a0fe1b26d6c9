package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/params"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
)

// A prepared job has its arguments checked.
type prepared struct {
	config.Job
	values params.Values
	argv   []string // nil for a function
}

// prepare runs when a task is accepted and again when it starts, which may be
// on another server: the command and its environment are never stored.
func (q *Queue) prepare(r record) (p prepared, err error) {
	var ok bool
	p.Job, ok = q.opts.Jobs[r.Tool]
	if !ok {
		return p, fmt.Errorf("%w: %q", job.ErrNoTool, r.Tool)
	}
	p.values, err = p.Params.Bind(r.Arguments)
	if err == nil && q.opts.Funcs[r.Tool] == nil {
		p.argv, err = p.Params.Argv(p.Argv(), p.values)
	}
	return p, err
}

// An ending is a change that makes a record final.
type ending func(*record)

func failed(why string) ending {
	return func(r *record) { r.end(session.Failed, why, nil) }
}

const shutDown = "the job server shut down while the job ran, and stopped it; it is not run again"

// start gives a task that was just claimed its worker.
func (q *Queue) start(r record) {
	p, err := q.prepare(r)
	switch {
	case err != nil:
		q.finish(r.ID, failed("the job has changed since the task was queued: "+err.Error()))
	case p.argv == nil:
		q.work(&q.bound, r.ID, func(ctx context.Context) ending { return q.runFunc(ctx, r, p) })
	default:
		q.work(q.commandWorkers(r), r.ID, func(ctx context.Context) ending {
			run, err := runner.Start(q.folder(r.ID), q.spec(p))
			if err != nil {
				return failed(err.Error())
			}
			return q.followCommand(ctx, r, run)
		})
	}
}

// adopt takes over from servers that have died. It never starts anything.
func (q *Queue) adopt() error {
	orphans, err := q.store.adopt(q.life)
	for _, r := range orphans {
		if !r.Command {
			q.finish(r.ID, failed("the job server died while the job ran, so its outcome is unknown; it is not run again"))
			continue
		}
		run := runner.Attach(q.folder(r.ID))
		if status := run.Poll(); status.Exit != nil {
			q.finish(r.ID, commandEnding(run, status))
		} else {
			q.work(q.commandWorkers(r), r.ID, func(ctx context.Context) ending { return q.followCommand(ctx, r, run) })
		}
	}
	return err
}

// stopsOnExit is never true of a command that was adopted from another file of jobs.
func (q *Queue) stopsOnExit(r record) bool {
	return q.opts.OnExit == config.Stop && r.Source == q.opts.Source
}

func (q *Queue) commandWorkers(r record) *sync.WaitGroup {
	if q.stopsOnExit(r) {
		return &q.bound
	}
	return &q.detached
}

// errCancelled is the cause of a worker's context when a client cancels its task.
var errCancelled = errors.New("the task was cancelled")

// work runs a job to its ending. A nil ending leaves the task to the next server.
func (q *Queue) work(group *sync.WaitGroup, id string, run func(context.Context) ending) {
	group.Go(func() {
		ctx, cancel := context.WithCancelCause(q.life)
		var watching sync.WaitGroup
		watching.Go(func() { q.awaitEnd(ctx, id); cancel(errCancelled) })
		end := run(ctx)
		cancel(nil)
		watching.Wait()
		if end != nil {
			q.finish(id, end)
		}
	})
}

// awaitEnd returns when the task has ended or ctx has. A store that fails for a
// while is no reason to stop a job.
func (q *Queue) awaitEnd(ctx context.Context, id string) {
	for {
		for r, err := range q.follow(ctx, id) {
			if r.State.Ended() || errors.Is(err, job.ErrNoTask) {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// finish records a task's end and frees its worker. It keeps trying while the
// server lives, as the disk may be full for a while.
func (q *Queue) finish(id string, end ending) {
	defer q.wakeDispatcher()
	ctx := context.WithoutCancel(q.life)
	for {
		_, err := q.update(ctx, id, end)
		if err == nil || errors.Is(err, job.ErrNoTask) {
			err = q.store.release(ctx, id)
		}
		if err == nil {
			return
		}
		slog.Error("a task's end is not on disk yet", "task", id, "error", err)
		select {
		case <-q.dispatching.Done():
			return
		case <-time.After(time.Second):
		}
	}
}
