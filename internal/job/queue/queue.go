// Package queue runs the job server's tasks: it stores them, starts each at most once when a worker is
// free, and records how they end.
package queue

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/tool"
)

// pollInterval is how often the store is read for other servers' changes.
const pollInterval = 250 * time.Millisecond

// Options describe one server.
type Options struct {
	config.JobServer
	// State is belay's state folder.
	State string
	// Source names this set of jobs. Servers with the same source share a queue.
	Source string
	// Dir is where commands run.
	Dir string
	// Funcs holds the functions of those Jobs that have no command.
	Funcs map[string]Func
	// Observe, if set, is told of each task that this server starts or ends. It must not block.
	Observe func(Event)
}

// A Func is a job that runs inside its server.
type Func func(ctx context.Context, arguments json.RawMessage, call tool.Call) (tool.Result, error)

func (o *Options) offer() store.Offer {
	offer := store.Offer{Source: o.Source, Workers: int(o.Workers)}
	for _, j := range o.Jobs {
		if o.Labels.Cover(j.RunsOn) {
			offer.RunsOn = append(offer.RunsOn, j.RunsOn)
		}
	}
	return offer
}

// A Queue is one server's access to a store, with that server's workers.
type Queue struct {
	opts    atomic.Pointer[Options]
	records *records
	workers *workers

	dispatcher *lifetime.Group
	wake       lifetime.Signal
}

// Open adopts the tasks that earlier servers left, and starts working.
func Open(ctx context.Context, opts Options) (*Queue, error) {
	q := &Queue{wake: lifetime.NewSignal()}
	var err error
	if q.records, err = openRecords(ctx, &opts, q.wake.Notify); err != nil {
		return nil, err
	}
	q.opts.Store(&opts)
	w := &workers{opts: &q.opts, records: q.records, freed: q.wake.Notify}
	w.life, w.end = context.WithCancel(context.WithoutCancel(ctx))
	q.dispatcher = lifetime.NewGroup(w.life)
	w.dispatching = q.dispatcher.Context()
	w.runners.KeepSpare, q.workers = opts.Store != "", w
	if err = q.records.Join(ctx, opts.offer()); err == nil {
		err = w.adopt() // before any client can ask: a task that ended meanwhile must not look alive
	}
	if err != nil {
		return nil, errors.Join(err, q.Close(ctx))
	}
	q.dispatcher.Go(q.dispatch)
	return q, nil
}

// Reload replaces the settings. Tasks that run keep those that they started with.
func (q *Queue) Reload(settings config.JobServer) error {
	opts := *q.opts.Load()
	if settings.Store != opts.Store || settings.Lease != opts.Lease {
		return errors.New(`"store" and "lease" change only when the server starts`)
	}
	opts.JobServer = settings
	q.opts.Store(&opts)
	q.wake.Notify()
	return nil
}

// Depth counts the tasks that wait and run. It fails while the store does.
func (q *Queue) Depth(ctx context.Context) (store.Depth, error) {
	return q.records.Depth(ctx, q.opts.Load().Source)
}

// dispatch starts tasks. It sleeps until it is woken, or until the time that the store names.
func (q *Queue) dispatch() {
	if opts := q.opts.Load(); len(opts.Jobs) > len(opts.Funcs) {
		loginpath.Get() // it can take seconds, which must not fall between a claim and its start
		q.workers.warm()
	}
	for {
		next, err := q.dispatchOnce()
		if err != nil {
			logFailure("the job store fails", err)
			next = time.Now().Add(time.Second)
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(max(time.Until(next), pollInterval))
		}
		select {
		case <-q.wake:
		case <-due:
		case <-q.workers.dispatching.Done():
			return
		}
	}
}

// logFailure does not log an outage, since the store reports that once.
func logFailure(what string, err error, attrs ...any) {
	if !errors.Is(err, job.ErrUnavailable) {
		slog.Error(what, append(attrs, "error", err)...)
	}
}

func (q *Queue) dispatchOnce() (next time.Time, err error) {
	w, offer := q.workers, q.opts.Load().offer()
	var recheck time.Time
	if err := w.adopt(); err != nil {
		return next, err
	}
	for w.dispatching.Err() == nil {
		if recheck = w.fitness.unfitUntil(w.checkMachine); !recheck.IsZero() {
			offer.Workers = 0 // Claim then hands back what was on its way here
		}
		r, ok, err := q.records.Claim(w.life, offer)
		if err != nil {
			return next, err
		}
		if !ok {
			break
		}
		q.records.changes.signal(r.ID)
		w.start(r, justClaimed)
		q.records.report(r)
	}
	if err := q.records.Expire(w.life); err != nil {
		return next, err
	}
	next, err = q.records.NextPoll(w.life, offer.Source)
	if !recheck.IsZero() && (next.IsZero() || recheck.Before(next)) {
		next = recheck
	}
	return next, err
}

// Close leaves commands running, and queued tasks for the next server. Functions, and with onExit: stop
// commands too, get until StopAfter or the end of ctx. They are then stopped and marked as failed.
func (q *Queue) Close(ctx context.Context) error {
	q.dispatcher.Stop()
	ctx, cancel := context.WithTimeout(ctx, q.opts.Load().StopAfter)
	defer cancel()
	q.workers.close(ctx)
	return q.records.Close()
}
