package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/mcp/task"
)

// notified runs on the connection's read loop, and must not block.
func (c *conn) notified(n mcpgo.JSONRPCNotification) {
	s, fields := c.server, n.Params.AdditionalFields
	switch n.Method {
	case "notifications/progress":
		token, _ := fields["progressToken"].(string)
		done, _ := fields["progress"].(float64)
		total, _ := fields["total"].(float64)
		message, _ := fields["message"].(string)
		s.progressed(token, done, total, message)
	case "notifications/tasks/status", "notifications/tasks":
		data, _ := json.Marshal(fields) // it was JSON a moment ago
		if status, err := task.ParseStatus(data); err == nil {
			s.pushed(status.ID, status)
		}
	case "notifications/tools/list_changed", "notifications/prompts/list_changed":
		s.listChanged()
	case "notifications/subscriptions/acknowledged":
		// What happened before the subscription began will not be pushed.
		granted, _ := fields["notifications"].(map[string]any)
		ids, _ := granted["taskIds"].([]any)
		for _, id := range ids {
			if id, ok := id.(string); ok {
				s.pushed(id, task.Status{})
			}
		}
	}
}

func (s *server) progressed(token string, done, total float64, message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.calls[token]
	if c == nil {
		return
	}
	if c.follower != nil {
		c.follower.Active()
	}
	c.clock.hold(0)
	c.gauge.progress(done, total, message)
}

func (s *server) pushed(id string, status task.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.tasks[id]; c != nil {
		c.follower.Push(status)
	} else if status.ID != "" {
		s.early.put(status)
	}
}

// earlyPushes keeps the last few statuses of unknown tasks, because a push can
// overtake the reply that brings its task's id.
type earlyPushes []task.Status

func (e *earlyPushes) put(s task.Status) {
	const most = 64
	e.take(s.ID)
	*e = append((*e)[max(0, len(*e)-most):], s)
}

func (e *earlyPushes) take(id string) (task.Status, bool) {
	i := slices.IndexFunc(*e, func(s task.Status) bool { return s.ID == id })
	if i < 0 {
		return task.Status{}, false
	}
	s := (*e)[i]
	*e = slices.Delete(*e, i, i+1)
	return s, true
}

// subscriptions asks the extension's servers to push tasks' statuses. Each
// subscription is a stream, so tasks that start close together share one.
type subscriptions struct {
	mu      sync.Mutex
	next    *batch // not sent yet
	streams int
}

type batch struct {
	ids  []string
	live int // the tasks that still want it
	stop context.CancelFunc
}

// watch subscribes to a task until the function that it returns is called.
func (c *conn) watch(id string) (unwatch func()) {
	if !c.modern() {
		return nil // the core dialect pushes unasked
	}
	w := &c.watched
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next == nil || w.next.live == 0 {
		ctx, stop := context.WithCancel(c.life)
		b := &batch{stop: stop}
		// The more streams are open, the longer a new one gathers tasks.
		gather := time.Duration(w.streams) * 20 * time.Millisecond
		w.next = b
		w.streams++
		c.server.set.work.Go(func() { c.subscribe(ctx, b, gather) })
	}
	b := w.next
	b.ids = append(b.ids, id)
	b.live++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if b.live--; b.live == 0 {
			w.streams--
			b.stop()
		}
	}
}

func (c *conn) subscribe(ctx context.Context, b *batch, gather time.Duration) {
	if !pause(ctx, gather) {
		return
	}
	c.watched.mu.Lock()
	if c.watched.next == b {
		c.watched.next = nil
	}
	c.watched.mu.Unlock()
	c.listen(ctx, filter{TaskIDs: b.ids})
}
