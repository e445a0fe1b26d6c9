// Package lifetime ties goroutines, contexts and retries to an owner that ends them and waits for them.
//
// A runner imports it, so it must not import net/url; see the init of package runner.
package lifetime

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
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

// Either returns a context with ctx's values that ends when ctx or other does.
func Either(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Await returns the result of a call that nothing can interrupt, or ctx's error if that ends first.
// The call then finishes in the background.
func Await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Retry calls try at least once, and again after each pause while retryable accepts its
// error. It returns try's last error, or that of ctx if ctx ends first.
func Retry(ctx context.Context, pause time.Duration, retryable func(error) bool, try func() error) error {
	var last error
	_, interrupted := backoff.Retry(ctx, func() (struct{}, error) {
		last = try()
		if last != nil && retryable(last) {
			return struct{}{}, last
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(pause)), backoff.WithMaxElapsedTime(0))
	if interrupted != nil {
		return ctx.Err()
	}
	return last
}

// AnyError makes [Retry] try again after every error.
func AnyError(error) bool { return true }

// A Signal wakes the goroutine that receives from it. Several notifications before that count as one.
type Signal chan struct{}

// NewSignal returns a signal that has not been notified.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
