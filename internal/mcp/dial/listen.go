package dial

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A Filter says which notifications a subscription wants.
type Filter struct {
	TaskIDs []string `json:"taskIds,omitempty"`
	Tools   bool     `json:"toolsListChanged,omitempty"`
	Prompts bool     `json:"promptsListChanged,omitempty"`
}

// Listen keeps a subscription open until ctx ends or the server refuses it.
func (c *Conn) Listen(ctx context.Context, wanted Filter) {
	params := struct {
		Notifications Filter `json:"notifications"`
	}{wanted}
	waits := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: time.Minute}
	for {
		id := NewRequestID()
		_, err := c.Send(ctx, Request{ID: id, Method: "subscriptions/listen", Params: params})
		if ctx.Err() != nil && c.entry.URL == "" {
			_ = c.Withdraw(c.life, id) // over HTTP, closing the stream says so
		}
		_, refused := errors.AsType[*jsonrpc.Error](err)
		if refused && !task.IsUnavailable(err) || !lifetime.Sleep(ctx, waits.NextBackOff()) {
			return
		}
	}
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

// Watch subscribes to a task until the function that it returns is called.
func (c *Conn) Watch(id string) (unwatch func()) {
	if !c.Modern() {
		return func() {} // the core dialect pushes without a subscription
	}
	w := c.watched
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next == nil || w.next.live == 0 {
		ctx, stop := context.WithCancel(c.life)
		b := &batch{stop: stop}
		// The more streams are open, the longer a new one gathers tasks.
		gather := time.Duration(w.streams) * 20 * time.Millisecond
		w.next = b
		w.streams++
		c.work.Go(func() { c.subscribe(ctx, b, gather) })
	}
	b := w.next
	b.ids = append(b.ids, id)
	b.live++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		b.live--
		if b.live == 0 {
			w.streams--
			b.stop()
		}
	}
}

func (c *Conn) subscribe(ctx context.Context, b *batch, gather time.Duration) {
	if !lifetime.Sleep(ctx, gather) {
		return
	}
	c.watched.mu.Lock()
	if c.watched.next == b {
		c.watched.next = nil
	}
	c.watched.mu.Unlock()
	c.Listen(ctx, Filter{TaskIDs: b.ids})
}
