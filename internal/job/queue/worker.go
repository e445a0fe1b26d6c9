package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/params"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/lifetime"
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
func (o *Options) prepare(r store.Record) (p prepared, err error) {
	var ok bool
	p.Job, ok = o.Jobs[r.Tool]
	if !ok {
		return p, fmt.Errorf("%w: %q", job.ErrNoTool, r.Tool)
	}
	p.values, err = p.Params.Bind(r.Arguments)
	if err == nil && o.Funcs[r.Tool] == nil {
		p.argv, err = p.Params.Argv(p.Argv(), p.values)
	}
	return p, err
}

// An ending is a change that makes a record final.
type ending func(*store.Record)

func failed(why string) ending {
	return func(r *store.Record) { r.End(session.Failed, why, nil) }
}

const shutDown = "the job server shut down while the job ran, and stopped it; it is not run again"

// workers run the tasks that this server has claimed or adopted.
type workers struct {
	opts    *atomic.Pointer[Options]
	records *records
	runners runner.Pool
	fitness fitness
	// freed is called when a worker becomes free.
	freed func()

	// Shutdown has two steps: dispatching ends, and then life.
	dispatching, life context.Context
	end               context.CancelFunc
	detached          sync.WaitGroup // the workers whose commands may outlive the server
	bound             sync.WaitGroup // the workers whose jobs end with the server
}

// close waits, until ctx ends, for the jobs that cannot outlive the server.
func (w *workers) close(ctx context.Context) {
	defer context.AfterFunc(ctx, w.end)()
	w.bound.Wait()
	w.end()
	w.detached.Wait()
	w.runners.Close()
}

// An origin is how this server has come to hold a task.
type origin int

const (
	justClaimed origin = iota
	// adopted is a task of a dead server, whose runner may still be about to begin it.
	adopted
)

// start runs a task that is not known to have begun.
func (w *workers) start(r store.Record, from origin) {
	opts := w.opts.Load()
	p, err := opts.prepare(r)
	switch {
	case r.State.Ended(): // it ended while its claim was being retried
		w.finishSoon(r.ID, nil)
	case r.Command && w.mayHaveBegun(r, from):
		w.attach(r)
	case err != nil:
		w.finishSoon(r.ID, failed("the job has changed since the task was queued: "+err.Error()))
	case p.argv == nil:
		w.work(&w.bound, r.ID, func(ctx context.Context) ending { return w.runFunc(ctx, r, p) })
	default:
		w.command(r, func() (*runner.Run, ending) { return w.launch(r, opts.spec(p), from) })
	}
}

// warm keeps a spare runner on a team's server. A server on SQLite is often one of many small ones, so it
// saves that memory.
func (w *workers) warm() {
	if opts := w.opts.Load(); opts.Store != "" && opts.Workers > 0 {
		w.runners.Warm()
	}
}

// adopt takes over from servers that have died. It starts only what is sure not to run twice: a function
// that has not been marked as begun, and a command, whose runner guarantees that.
func (w *workers) adopt() error {
	orphans, err := w.records.Adopt(w.life, w.opts.Load().Source)
	for _, r := range orphans {
		switch {
		case r.Launching && !r.State.Ended():
			w.start(r, adopted)
		case r.Command:
			w.attach(r)
		default:
			w.finishSoon(r.ID, failed("the job server died while the job ran, so its outcome is unknown; it is not run again"))
		}
	}
	return err
}

// finishSoon is finish for the dispatcher, which must not block on a failing store.
func (w *workers) finishSoon(id string, end ending) {
	if w.tryFinish(id, end) != nil {
		w.detached.Go(func() { w.finish(id, end) })
	}
}

// errCancelled is the cause of a worker's context when something else has ended its task.
var errCancelled = errors.New("the task was cancelled")

// work runs a job and records its ending. A nil ending leaves the task to another worker.
func (w *workers) work(group *sync.WaitGroup, id string, run func(context.Context) ending) {
	group.Go(func() {
		ctx, cancel := context.WithCancelCause(w.life)
		var watching sync.WaitGroup
		watching.Go(func() { w.awaitEnd(ctx, id); cancel(errCancelled) })
		end := run(ctx)
		cancel(nil)
		watching.Wait()
		if end != nil {
			w.finish(id, end)
		}
	})
}

// awaitEnd returns when the task has ended or ctx has. A store that fails for a
// while is no reason to stop a job.
func (w *workers) awaitEnd(ctx context.Context, id string) {
	_ = lifetime.Retry(ctx, job.RetryPause, lifetime.AnyError, func() error {
		for r, err := range w.records.follow(ctx, id) {
			if err != nil && !errors.Is(err, job.ErrNoTask) {
				return err
			}
			if r.State.Ended() {
				break
			}
		}
		return nil
	})
}

// retry retries until the server shuts down, as the disk may be full or the database unreachable for a
// while. It reports whether try has succeeded.
func (w *workers) retry(id string, try func() error) bool {
	return lifetime.Retry(w.dispatching, job.RetryPause, lifetime.AnyError, func() error {
		err := try()
		if err != nil {
			logFailure("a task's news is not on disk yet", err, "task", id)
		}
		return err
	}) == nil
}

// finish records a task's end and frees its worker.
func (w *workers) finish(id string, end ending) {
	w.retry(id, func() error { return w.tryFinish(id, end) })
}

// tryFinish takes a nil ending for a task that has ended already.
func (w *workers) tryFinish(id string, end ending) error {
	ctx := context.WithoutCancel(w.life)
	if end != nil {
		if _, _, err := w.records.update(ctx, id, end); err != nil && !errors.Is(err, job.ErrNoTask) {
			return err
		}
	}
	defer w.freed()
	return w.records.Release(ctx, id)
}
