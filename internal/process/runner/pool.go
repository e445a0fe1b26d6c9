package runner

import (
	"sync"
	"time"
)

// spareLife is how long a spare runner waits to be used.
const spareLife = time.Minute

// A Pool keeps one runner started ahead, so that a quick command does not wait
// for a program of belay's size to launch. The zero value is ready.
type Pool struct {
	// Starter, if set, starts the runners.
	Starter Starter

	mu     sync.Mutex
	spare  *idleRunner
	expiry *time.Timer
	closed bool
}

// Warm says that a command is likely to come.
func (p *Pool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if p.spare == nil {
		p.spare, _ = spawn(p.Starter) // Start tries again, and reports it
	}
	if p.expiry == nil {
		p.expiry = time.AfterFunc(spareLife, p.dismiss)
	}
	p.expiry.Reset(spareLife)
}

// Start is [Start] on the spare runner, if there is one.
func (p *Pool) Start(dir string, spec Spec) (*Run, error) {
	if spare := p.take(); spare != nil {
		// It fails only if the runner has not got the whole order.
		if run, err := spare.start(dir, spec); err == nil {
			return run, nil
		}
	}
	return startWith(p.Starter, dir, spec)
}

func (p *Pool) take() (spare *idleRunner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare, p.spare = p.spare, nil
	return spare
}

func (p *Pool) dismiss() {
	if spare := p.take(); spare != nil {
		_ = spare.stdin.Close()
		<-spare.settled
	}
}

// Close ends the spare runner.
func (p *Pool) Close() {
	p.mu.Lock()
	if p.closed = true; p.expiry != nil {
		p.expiry.Stop()
	}
	p.mu.Unlock()
	p.dismiss()
}
