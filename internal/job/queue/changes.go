package queue

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"
)

// changes wakes those who watch a task when this server changes it.
type changes struct {
	mu       sync.Mutex
	watchers map[string][]chan struct{}
}

func (c *changes) signal(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, wake := range c.watchers[id] {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

func (c *changes) subscribe(id string) (wake chan struct{}, cancel func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers == nil {
		c.watchers = map[string][]chan struct{}{}
	}
	wake = make(chan struct{}, 1)
	c.watchers[id] = append(c.watchers[id], wake)
	return wake, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.watchers[id] = slices.DeleteFunc(c.watchers[id], func(w chan struct{}) bool { return w == wake })
		if len(c.watchers[id]) == 0 {
			delete(c.watchers, id)
		}
	}
}

// follow yields a record now and at each change, whichever server makes it,
// until it has ended or cannot be read.
func (q *Queue) follow(ctx context.Context, id string) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		wake, cancel := q.changes.subscribe(id)
		defer cancel()
		look := time.NewTicker(lookInterval)
		defer look.Stop()
		for last := (record{}); ; {
			r, err := q.store.get(ctx, id)
			changed := !r.Updated.Equal(last.Updated) || r.Progress != last.Progress
			last = r
			if (changed || err != nil) && !yield(r, err) || err != nil || r.State.Ended() {
				return
			}
			select {
			case <-wake:
			case <-look.C:
			case <-ctx.Done():
				yield(record{}, ctx.Err())
				return
			}
		}
	}
}

func (q *Queue) update(ctx context.Context, id string, change func(*record)) (record, error) {
	defer q.changes.signal(id)
	return q.store.update(ctx, id, change)
}
