package queue

import (
	"sync"
)

// changes wakes a task's watch when the task has changed.
type changes struct {
	mu      sync.Mutex
	watches map[string]*watch
	// listeners are told about every task.
	listeners map[*func(id string)]bool
}

func (c *changes) signal(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for listener := range c.listeners {
		(*listener)(id)
	}
	if w := c.watches[id]; w != nil {
		w.wake.Notify()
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
