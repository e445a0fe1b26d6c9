package queue

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/lifetime"
)

// pollShare is the least time between two polls of a task, for each task that is watched. So all polls
// together are at most a thousand a second.
const pollShare = time.Millisecond

// A watch reads one task for all of its followers, so that their number costs no queries.
type watch struct {
	wake   lifetime.Signal
	poller *lifetime.Group
	// followers is guarded by the lock of [changes].
	followers int

	// reading is held during a read, so that an older record never replaces a newer one.
	reading sync.Mutex

	mu     sync.Mutex
	latest *version
}

// A version is what one read of a task has given. Followers share it, and must not change it.
type version struct {
	// record is zero until the first read has succeeded.
	record store.Record
	err    error
	// replaced is closed when there is a newer version.
	replaced chan struct{}
}

// follow yields a record now and at each change, whichever server makes it, until it has ended or cannot
// be read. It waits through a database outage, since the job keeps running.
func (rs *records) follow(ctx context.Context, id string) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		w, leave := rs.joinWatch(ctx, id)
		defer leave()
		rs.refresh(ctx, id, w)
		for ctx.Err() == nil {
			v := w.current()
			if v.err != nil {
				yield(store.Record{}, v.err)
				return
			}
			if v.record.ID != "" && (!yield(v.record, nil) || v.record.State.Ended()) {
				return
			}
			select {
			case <-v.replaced:
			case <-ctx.Done():
			}
		}
		yield(store.Record{}, ctx.Err())
	}
}

// joinWatch returns a task's watch. The first follower starts it, and the last to leave stops it.
func (rs *records) joinWatch(ctx context.Context, id string) (_ *watch, leave func()) {
	c := &rs.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[id]
	if w == nil {
		w = &watch{wake: lifetime.NewSignal(), poller: lifetime.NewGroup(context.WithoutCancel(ctx)), latest: &version{replaced: make(chan struct{})}}
		if c.watches == nil {
			c.watches = map[string]*watch{}
		}
		c.watches[id] = w
		w.poller.Go(func() { rs.poll(w.poller.Context(), id, w) })
	}
	w.followers++
	return w, func() {
		c.mu.Lock()
		w.followers--
		isLast := w.followers == 0
		if isLast {
			delete(c.watches, id)
		}
		c.mu.Unlock()
		if isLast {
			w.poller.Stop()
		}
	}
}

// poll reads the task when a change is announced, and now and then for those that are not.
func (rs *records) poll(ctx context.Context, id string, w *watch) {
	for {
		rs.changes.mu.Lock()
		pause := max(rs.pollEvery, time.Duration(len(rs.changes.watches))*pollShare)
		rs.changes.mu.Unlock()
		select {
		case <-w.wake:
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		rs.refresh(ctx, id, w)
	}
}

// refresh reads the task, and wakes the followers if it has changed.
func (rs *records) refresh(ctx context.Context, id string, w *watch) {
	w.reading.Lock()
	defer w.reading.Unlock()
	r, err := rs.Get(ctx, id)
	if ctx.Err() != nil || errors.Is(err, job.ErrUnavailable) {
		return
	}
	last := w.current()
	if err == nil && r.ID == last.record.ID && r.Updated.Equal(last.record.Updated) && r.Progress == last.record.Progress && r.Queued == last.record.Queued {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest = &version{record: r, err: err, replaced: make(chan struct{})}
	close(last.replaced)
}

func (w *watch) current() *version {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest
}
