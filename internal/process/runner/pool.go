package runner

import (
	"sync"
	"time"
)

// spareLife is how long a spare runner waits to be used.
const spareLife = time.Minute

// A Pool keeps one spare runner started, so that a quick command does not wait for a
// program of belay's size to launch. The zero value is ready.
type Pool struct {
	// Starter, if set, starts the runners.
	Starter Starter
	// KeepSpare keeps the spare however long it waits.
	KeepSpare bool

	mu     sync.Mutex
	spare  *child
	expiry *time.Timer
	closed bool
}

// Warm starts the spare runner, or extends its life, because a command is likely to come.
func (p *Pool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if p.spare == nil {
		p.spare, _ = spawn(p.Starter) // Start tries again, and reports the error
	}
	if p.KeepSpare {
		return
	}
	if p.expiry == nil {
		p.expiry = time.AfterFunc(spareLife, p.dismiss)
	}
	p.expiry.Reset(spareLife)
}

// Start runs a command, with dir as the run's folder. It uses the spare runner, if there is one.
// After an error, no runner of this call starts the command.
func (p *Pool) Start(dir string, spec Spec) (*Run, error) {
	if spare := p.take(); spare != nil {
		// This fails only before the runner has the whole request, so nothing runs twice.
		if run, err := spare.start(dir, spec); err == nil {
			return run, nil
		}
	}
	fresh, err := spawn(p.Starter)
	if err != nil {
		return nil, err
	}
	return fresh.start(dir, spec)
}

// Check starts a runner and ends it again, to tell whether that can be done.
func (p *Pool) Check() error {
	c, err := spawn(p.Starter)
	if err != nil {
		return err
	}
	c.dismiss()
	return c.launchErr
}

func (p *Pool) take() (spare *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare, p.spare = p.spare, nil
	return spare
}

func (p *Pool) dismiss() {
	if spare := p.take(); spare != nil {
		spare.dismiss()
	}
}

// Close ends the spare runner.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	if p.expiry != nil {
		p.expiry.Stop()
	}
	p.mu.Unlock()
	p.dismiss()
}
