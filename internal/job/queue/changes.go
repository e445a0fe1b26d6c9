package queue

import (
	"slices"
	"sync"

	"github.com/belay/belay/internal/lifetime"
)

// changes wakes those who watch a task when it has changed.
type changes struct {
	mu       sync.Mutex
	watchers map[string][]lifetime.Signal
	// listeners are told about every task.
	listeners map[*func(id string)]bool
}

func (c *changes) signal(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for listener := range c.listeners {
		(*listener)(id)
	}
	for _, wake := range c.watchers[id] {
		wake.Notify()
	}
}

// OnChange calls listener with each task that this server learns may have changed, until stop is called.
// It costs no query. The listener must not block.
func (q *Queue) OnChange(listener func(id string)) (stop func()) {
	c := &q.records.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners == nil {
		c.listeners = map[*func(string)]bool{}
	}
	c.listeners[&listener] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &listener)
	}
}

func (c *changes) subscribe(id string) (wake lifetime.Signal, cancel func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers == nil {
		c.watchers = map[string][]lifetime.Signal{}
	}
	wake = lifetime.NewSignal()
	c.watchers[id] = append(c.watchers[id], wake)
	return wake, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.watchers[id] = slices.DeleteFunc(c.watchers[id], func(w lifetime.Signal) bool { return w == wake })
		if len(c.watchers[id]) == 0 {
			delete(c.watchers, id)
		}
	}
}
