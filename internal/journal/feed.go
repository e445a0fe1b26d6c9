package journal

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// A Feed queues a journal's records for one subscriber, so that a slow subscriber blocks no writer.
// It is safe for concurrent use.
type Feed struct {
	paced   bool
	ready   lifetime.Signal
	stopped chan struct{}
	stop    func()

	mu    sync.Mutex
	items []Item
	size  int // roughly, in bytes
}

// An Item is a record, or else a function to call in its place in the order.
type Item struct {
	Record session.Record
	Run    func()
	// Optional is set if a feed that has fallen behind is to drop it.
	Optional bool
}

// maxBehind is how many bytes a feed holds before it counts as behind.
const maxBehind = 1 << 20

// NewFeed returns an empty feed. A paced one slows [Journal.Stream] down when it falls behind.
func NewFeed(paced bool) *Feed {
	f := &Feed{paced: paced, ready: lifetime.NewSignal(), stopped: make(chan struct{})}
	f.stop = sync.OnceFunc(func() { close(f.stopped) })
	return f
}

// Add appends an item, and returns about how many bytes were waiting before it.
func (f *Feed) Add(item Item) (waiting int) {
	if item.Optional && f.behind() {
		return 0
	}
	return f.add(item, sizeOf(item.Record.Event))
}

// Offer appends an item of this size, unless the feed is behind.
func (f *Feed) Offer(item Item, size int) bool {
	if f.behind() {
		return false
	}
	f.add(item, size)
	return true
}

func (f *Feed) add(item Item, size int) (waiting int) {
	const overhead = 128
	f.mu.Lock()
	defer f.mu.Unlock()
	waiting = f.size
	f.items, f.size = append(f.items, item), f.size+size+overhead
	f.ready.Notify()
	return waiting
}

func sizeOf(event session.Event) (size int) {
	switch e := event.(type) {
	case session.Text:
		return len(e.Text)
	case session.Reasoning:
		return len(e.Text)
	case session.TaskStatus:
		return len(e.Output)
	case session.ToolCall:
		return len(e.Input)
	case session.FileChanged:
		return len(e.Before)
	case session.Proposed:
		for _, d := range e.Diffs {
			size += len(d.Old) + len(d.New)
		}
	case session.ToolResult:
		for _, p := range e.Content {
			size += len(p.Text) + len(p.Data)
		}
	}
	return size
}

func (f *Feed) behind() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.size > maxBehind
}

// Ready receives when there may be items to take.
func (f *Feed) Ready() <-chan struct{} { return f.ready }

// Take returns the items that wait, oldest first.
func (f *Feed) Take() []Item {
	f.mu.Lock()
	defer f.mu.Unlock()
	items := f.items
	f.items, f.size = nil, 0
	return items
}

// CatchUp returns once the subscriber has handled all items so far, the feed has
// stopped, or ctx has ended.
func (f *Feed) CatchUp(ctx context.Context) {
	reached := make(chan struct{})
	f.Add(Item{Run: func() { close(reached) }})
	select {
	case <-reached:
	case <-f.stopped:
	case <-ctx.Done():
	}
}

// Stop says that no more will be taken.
func (f *Feed) Stop() { f.stop() }

// Stopped is closed by Stop.
func (f *Feed) Stopped() <-chan struct{} { return f.stopped }
