// Package queue owns the job server's tasks: it stores them, starts each at
// most once when a worker is free, and records how they end.
package queue

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/tool"
)

// lookInterval is how often the store is read for what other servers do.
const lookInterval = 250 * time.Millisecond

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
}

// A Func is a job that runs inside its server.
type Func func(ctx context.Context, arguments json.RawMessage, call tool.Call) (tool.Result, error)

// A Queue is one server's share of a store.
type Queue struct {
	opts  Options
	limit limits
	store store

	// Shutdown has two steps: dispatching ends, and then life.
	dispatching, life context.Context
	stopDispatch, end context.CancelFunc
	dispatcher        sync.WaitGroup
	detached          sync.WaitGroup // the workers whose commands may run on
	bound             sync.WaitGroup // the workers whose jobs end with the server
	poked             chan struct{}

	changes changes
}

// Open takes up what earlier servers left, and starts working.
func Open(ctx context.Context, opts Options) (*Queue, error) {
	db, err := openSQLite(ctx, opts.State)
	if err != nil {
		return nil, err
	}
	q := &Queue{opts: opts, store: db, limit: limits{int(opts.Workers), int(opts.Queue)}, poked: make(chan struct{}, 1)}
	q.life, q.end = context.WithCancel(context.WithoutCancel(ctx))
	q.dispatching, q.stopDispatch = context.WithCancel(q.life)
	// Before any client can ask: a task that ended meanwhile must not look alive.
	if err := q.adopt(); err != nil {
		return nil, errors.Join(err, q.Close(ctx))
	}
	q.dispatcher.Go(q.dispatch)
	return q, nil
}

func (q *Queue) wakeDispatcher() {
	select {
	case q.poked <- struct{}{}:
	default:
	}
}

// dispatch sleeps until it is poked, unless the store gives it reason to look.
func (q *Queue) dispatch() {
	if len(q.opts.Jobs) > len(q.opts.Funcs) {
		loginpath.Get() // it can take seconds, which must not fall between a claim and its start
	}
	for {
		next, err := q.dispatchOnce()
		if err != nil {
			slog.Error("the job store fails", "error", err)
			next = time.Now().Add(time.Second)
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(max(time.Until(next), lookInterval))
		}
		select {
		case <-q.poked:
		case <-due:
		case <-q.dispatching.Done():
			return
		}
	}
}

func (q *Queue) dispatchOnce() (next time.Time, err error) {
	if err := q.adopt(); err != nil {
		return next, err
	}
	for q.dispatching.Err() == nil {
		r, ok, err := q.store.claim(q.life, q.opts.Source, q.limit)
		if err != nil {
			return next, err
		}
		if !ok {
			break
		}
		q.changes.signal(r.ID)
		q.start(r)
	}
	if err := q.store.expire(q.life, func(id string) { _ = os.RemoveAll(q.folder(id)) }); err != nil {
		return next, err
	}
	return q.store.nextLook(q.life, q.opts.Source)
}

func (q *Queue) folder(id string) string { return filepath.Join(q.opts.State, "jobs", "runs", id) }

// Close leaves commands running, and queued tasks for the next server. Jobs
// that cannot run on, which with onExit: stop is all, get until StopAfter or
// the end of ctx, and are then stopped and marked as failed.
func (q *Queue) Close(ctx context.Context) error {
	q.stopDispatch()
	q.dispatcher.Wait()
	ctx, cancel := context.WithTimeout(ctx, q.opts.StopAfter)
	defer cancel()
	defer context.AfterFunc(ctx, q.end)()
	q.bound.Wait()
	q.end()
	q.detached.Wait()
	return q.store.close()
}
