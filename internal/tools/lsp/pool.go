// Package lsp runs one belay's language servers, and asks them one thing: which errors an edit has
// introduced. Whenever it cannot be sure, it reports nothing.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/paths"
)

const (
	// maxServers is how many run at once. Starting another stops the least recently used.
	maxServers = 8
	// maxFailures is how often a server may fail before it is no longer started.
	maxFailures = 3
)

// A Pool holds the running servers. It is safe for concurrent use. The zero value
// is ready, and must be closed.
type Pool struct {
	work sync.WaitGroup

	mu       sync.Mutex
	servers  []*server // the most recently used is last
	failures map[string][]error
	closed   bool
}

// A Failure says why a server cannot be used, in words for the user.
type Failure struct {
	Name string
	Err  error
}

func (f *Failure) Error() string {
	return fmt.Sprintf("The language server %s gives no diagnostics: %v. Mend it, or set languageServers.%[1]s to false.", f.Name, f.Err)
}

func (f *Failure) Unwrap() error { return f.Err }

// Check returns the errors that these changes, which are already made, have introduced. It starts the
// server if needed. It returns when ctx ends, whatever the server does.
func (p *Pool) Check(ctx context.Context, spec Spec, changes []Change) ([]Problem, error) {
	for {
		s, err := p.use(spec)
		if err != nil {
			return nil, err
		}
		problems, err := interruptibly(ctx, p, func() ([]Problem, error) { return s.check(ctx, changes) })
		if !errors.Is(err, errReplaced) {
			return problems, err
		}
	}
}

// Runs reports whether a server has been started and has not ended.
func (p *Pool) Runs(spec Spec) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.servers, func(s *server) bool { return s.key == spec.Key() && s.life.Err() == nil })
}

func (p *Pool) use(spec Spec) (*server, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, fault.ErrClosed
	}
	p.forgetEnded()
	key := spec.Key()
	if failures := p.failures[key]; len(failures) >= maxFailures {
		return nil, failures[len(failures)-1]
	}
	var s *server
	if i := slices.IndexFunc(p.servers, func(s *server) bool { return s.key == key }); i >= 0 {
		s = p.servers[i]
		p.servers = slices.Delete(p.servers, i, i+1)
	} else {
		s = newServer(spec)
		p.work.Go(s.run)
	}
	p.servers = append(p.servers, s)
	if len(p.servers) > maxServers {
		p.servers[0].end(errReplaced)
	}
	return s, nil
}

func (p *Pool) forgetEnded() {
	if p.failures == nil {
		p.failures = map[string][]error{}
	}
	p.servers = slices.DeleteFunc(p.servers, func(s *server) bool {
		cause := context.Cause(s.life)
		if failure, failed := errors.AsType[*Failure](cause); failed {
			p.failures[s.key] = append(p.failures[s.key], failure)
		}
		return cause != nil
	})
}

// interruptibly runs f on a goroutine of the pool, and waits for it until ctx ends. A full pipe, a slow
// disk and a login shell all ignore contexts.
func interruptibly[T any](ctx context.Context, p *Pool, f func() (T, error)) (T, error) {
	var (
		result, none T
		err          error
		done         = make(chan struct{})
	)
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return none, fault.ErrClosed
	}
	p.work.Go(func() {
		defer close(done)
		result, err = fault.CallCatchingPanic(f)
	})
	p.mu.Unlock()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// EndWithin ends the servers whose projects are at or below a folder, and waits until they are gone.
// The folder's path holds no symbolic link. A later check starts them again.
func (p *Pool) EndWithin(folder string) {
	p.mu.Lock()
	ending := slices.DeleteFunc(slices.Clone(p.servers), func(s *server) bool { return !paths.Within(folder, s.spec.Root) })
	p.mu.Unlock()
	for _, s := range ending {
		s.end(fault.ErrClosed)
	}
	for _, s := range ending {
		<-s.gone
	}
}

// Close ends every server, and waits until they are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.servers {
		s.end(fault.ErrClosed)
	}
	p.mu.Unlock()
	p.work.Wait()
}
