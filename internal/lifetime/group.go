// Package lifetime ties goroutines, contexts and retries to an owner that ends them and waits for them.
package lifetime

import (
	"context"
	"sync"
	"time"
)

// A Group is goroutines that share a context.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	draining bool
}

// NewGroup returns a group whose context ends with parent, or at [Group.Stop].
func NewGroup(parent context.Context) *Group {
	ctx, cancel := context.WithCancel(parent)
	return &Group{ctx: ctx, cancel: cancel}
}

// Context ends when the goroutines must stop.
func (g *Group) Context() context.Context { return g.ctx }

// Go runs work even after Drain. It is for cleanup.
func (g *Group) Go(work func()) { g.running.Go(work) }

// TryGo runs work unless the group is draining or stopped, and reports whether it did.
func (g *Group) TryGo(work func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.draining || g.ctx.Err() != nil {
		return false
	}
	g.running.Go(work)
	return true
}

// Drain makes TryGo refuse from now on.
func (g *Group) Drain() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.draining = true
}

// Stop ends the context, and waits for the goroutines.
func (g *Group) Stop() {
	g.Drain()
	g.cancel()
	g.running.Wait()
}

// Sleep waits for d, and returns false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
