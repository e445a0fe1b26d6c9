package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/belay/belay/internal/config/watch"
	"github.com/belay/belay/internal/job/queue"
	"github.com/belay/belay/internal/job/server"
)

// A backend is the queue, with tools that a reload can change.
type backend struct {
	*queue.Queue
	*server.ToolChanges
}

// access is who may use the server over HTTP.
type access struct {
	tokens *server.Tokens

	mu      sync.Mutex
	current map[string]string // the tokens, by principal
	// public is set once the server is known to listen off loopback.
	public bool
	// exposed is set once other machines may be able to reach the server.
	exposed bool
}

// expose keeps the tokens from being removed, and reports whether there are any.
func (a *access) expose() (hasTokens bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.exposed = a.exposed || len(a.current) > 0
	return len(a.current) > 0
}

// makePublic fails if a token is too short for an address off loopback, and keeps such a token from being added.
func (a *access) makePublic() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := checkLengths(a.current); err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	a.public = true
	return nil
}

func checkLengths(tokens map[string]string) error {
	for _, principal := range slices.Sorted(maps.Keys(tokens)) {
		if server.IsShort(tokens[principal]) {
			return fmt.Errorf("off loopback, the token of %q needs at least %d characters; `openssl rand -hex 32` makes one", principal, server.MinPublicToken)
		}
	}
	return nil
}

func (a *access) hasTokens() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.current) > 0
}

// replace sets the tokens, if that is safe and applyRest, which applies the rest of the file, succeeds.
func (a *access) replace(tokens map[string]string, applyRest func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.exposed && len(tokens) == 0 {
		return errors.New(`without "tokens:", anyone who reaches the server could run its jobs; keep one, or restart it on loopback`)
	}
	if err := checkLengths(tokens); err != nil && a.public {
		return err
	}
	if err := applyRest(); err != nil {
		return err
	}
	a.current = tokens
	a.tokens.Set(tokens)
	return nil
}

// A fileWatch notices changes to jobs.yaml.
type fileWatch struct {
	path    string
	watcher watch.Watcher
	file    *watch.Subscription
}

func newFileWatch(path, state string) *fileWatch {
	w := &fileWatch{path: path, watcher: watch.Watcher{Keep: state}}
	w.file = w.watcher.Subscribe()
	w.renew()
	return w
}

// renew must be called after each change, since a symbolic link may now lead elsewhere.
func (w *fileWatch) renew() {
	if err := w.file.Set([]string{w.path}); err != nil {
		slog.Warn("changes to the jobs may go unnoticed: restart the server after one", "file", w.path, "error", err)
	}
}

func (w *fileWatch) close() {
	if w == nil {
		return
	}
	w.file.Close()
	w.watcher.Close()
}

// reloadOnChange applies each new version of the file until ctx ends.
func (s *Server) reloadOnChange(ctx context.Context, opts Options) {
	for {
		select {
		case <-s.watch.file.Changed:
		case <-ctx.Done():
			return
		}
		s.watch.renew()
		if err := s.reload(opts); err != nil {
			slog.Warn("the jobs were not reloaded, so the last good ones hold", "file", opts.File, "error", err)
		} else {
			slog.Info("the jobs were reloaded", "file", opts.File)
		}
	}
}

func (s *Server) reload(opts Options) error {
	setup, err := opts.resolve()
	if err != nil {
		return err
	}
	before := s.backend.Tools()
	if err := s.access.replace(setup.Tokens, func() error { return s.backend.Reload(setup.JobServer) }); err != nil {
		return err
	}
	if !reflect.DeepEqual(before, s.backend.Tools()) {
		s.backend.Announce()
	}
	return nil
}
