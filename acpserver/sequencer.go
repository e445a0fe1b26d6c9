package acpserver

import (
	"sync"
)

// A sequencer runs the steps of one key in order, and those of different keys
// side by side. The zero value is ready.
type sequencer struct {
	running sync.WaitGroup

	mu   sync.Mutex
	last map[string]chan struct{} // by key: closed when its newest step has run
}

// add queues run. It calls beforeWaiting first if an earlier step may still be running.
func (q *sequencer) add(key string, beforeWaiting, run func()) {
	done := make(chan struct{})
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.last == nil {
		q.last = map[string]chan struct{}{}
	}
	previous := q.last[key]
	q.last[key] = done
	q.running.Go(func() {
		if previous != nil {
			beforeWaiting()
			<-previous
		}
		run()
		close(done)
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.last[key] == done {
			delete(q.last, key)
		}
	})
}

// wait returns when every step has run.
func (q *sequencer) wait() { q.running.Wait() }
