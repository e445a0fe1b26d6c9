package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// SessionOptions say how a session is opened.
type SessionOptions struct {
	// Dir is the absolute path of the folder to work in. Resume keeps the
	// stored one if it is empty.
	Dir string
	// MoreDirs are further folders that count as part of the project.
	MoreDirs []string
	// System is added to belay's system prompt, or with ReplaceSystem takes the
	// place of its guidance. The session keeps it until another is given.
	System        string
	ReplaceSystem bool
	// Servers are MCP servers to use beside those in the settings.
	Servers  []Server
	Frontend Frontend
	// Replay makes Resume show the frontend the whole log before it returns.
	Replay bool
}

// A Server is an MCP server. It has a Command or a URL.
type Server struct {
	Name string
	// Command is the program and its arguments.
	Command []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	// SSE is set for the transport that came before streamable HTTP.
	SSE bool
}

// NewSession starts a session. Its MCP servers connect in the background.
func (a *Agent) NewSession(ctx context.Context, opts SessionOptions) (*Session, error) {
	if opts.Dir == "" {
		return nil, kindError{ErrInvalid, errors.New("a new session needs the absolute path of its folder")}
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	db, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	log, err := db.Create(ctx, opts.Dir, "")
	if err != nil {
		return nil, err
	}
	s, err := a.register(db, log, nil, nil)
	if err != nil {
		return nil, err
	}
	return s, s.attach(opts, nil)
}

// Resume opens a stored session and re-attaches its running tasks. A session
// that is open in this agent already moves to the new frontend.
func (a *Agent) Resume(ctx context.Context, id string, opts SessionOptions) (*Session, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	if s := a.session(id); s != nil {
		if paths.Same(opts.Dir, s.dir) { // another name for its folder is no move
			opts.Dir = s.dir
		}
		err := s.reattach(ctx, opts)
		if !errors.Is(err, ErrClosed) {
			return s, err
		}
		<-s.gone // it was on its way out
	}
	s, records, err := a.load(ctx, id, opts.Dir)
	if err != nil {
		return nil, err
	}
	return s, s.attach(opts, records)
}

func (a *Agent) load(ctx context.Context, id, dir string) (*Session, []session.Record, error) {
	db, err := a.openStore(ctx)
	if err != nil {
		return nil, nil, err
	}
	log, records, err := db.Resume(ctx, id, dir)
	if err != nil {
		return nil, nil, err
	}
	s, err := a.register(db, log, records, nil)
	return s, records, err
}

// borrow returns a session to act on without a frontend, and what to call
// afterwards. It starts only the servers that the session's tasks need.
func (a *Agent) borrow(ctx context.Context, id string) (s *Session, giveBack func() error, err error) {
	if s := a.session(id); s != nil {
		return s, func() error { return nil }, nil
	}
	if s, _, err = a.load(ctx, id, ""); err != nil {
		return nil, nil, err
	}
	s.log.Leaving()
	s.locked(func() {
		s.reload()
		s.recover()
	})
	return s, func() error { return s.Detach(ctx, 0) }, nil
}

// Delete cancels a session's turn and tasks, and removes it. Deleting a
// session that does not exist fails with [ErrNotFound].
func (a *Agent) Delete(ctx context.Context, id string) error {
	s, _, err := a.borrow(ctx, id)
	if _, held := errors.AsType[*store.HeldError](err); held || errors.Is(err, ErrNotFound) {
		return err
	}
	if err == nil { // else its log cannot be read, which is no reason to keep it
		s.endTurns(ctx)
		// A server that is out of reach does not keep the session either.
		_ = s.cancelCalls(ctx, s.runningIDs(), "its session was deleted")
		_ = s.Detach(ctx, 0)
	}
	db, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	return db.Delete(ctx, id)
}

// Sessions returns a page of the stored sessions that have a message, newest
// first, and the cursor of the next page if there is one. An empty dir matches
// every folder, and any other also matches through symbolic links.
func (a *Agent) Sessions(ctx context.Context, dir, cursor string) (page []session.Info, next string, err error) {
	if dir != "" {
		if dir, err = absolute("cwd", dir); err != nil {
			return nil, "", err
		}
	}
	db, err := a.openStore(ctx)
	if err != nil {
		return nil, "", err
	}
	page, next, err = db.List(ctx, dir, cursor)
	if errors.Is(err, store.ErrBadCursor) {
		err = kindError{ErrInvalid, err}
	}
	return page, next, err
}

// Info describes a stored session.
func (a *Agent) Info(ctx context.Context, id string) (session.Info, error) {
	db, err := a.openStore(ctx)
	if err != nil {
		return session.Info{}, err
	}
	return db.Info(ctx, id)
}

// MoreDirs returns the [SessionOptions.MoreDirs] with which a stored session
// was last opened.
func (a *Agent) MoreDirs(ctx context.Context, id string) ([]string, error) {
	db, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	return db.MoreDirs(id)
}

// Log returns all that has happened in a session, whoever holds it. If the log is
// damaged, it returns what comes before the damage, and an error.
func (a *Agent) Log(ctx context.Context, id string) ([]session.Record, error) {
	db, err := a.flushedStore(ctx)
	if err == nil {
		_, err = db.Info(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return db.Records(ctx, id)
}

func (a *Agent) session(id string) *Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.sessions[id]
}

func (a *Agent) openSessions() []*Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.sessions))
}

func (a *Agent) register(db *store.Store, log *store.Log, records []session.Record, parent *Session) (*Session, error) {
	s := newSession(a, db, log, records, parent)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sessions == nil {
		return nil, errors.Join(ErrClosed, log.Close())
	}
	a.sessions[s.id] = s
	return s, nil
}

func (a *Agent) forget(s *Session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sessions[s.id] == s {
		delete(a.sessions, s.id)
	}
}

func absolute(what, dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", kindError{ErrInvalid, fmt.Errorf("%s must be an absolute path, and %q is not", what, dir)}
	}
	return filepath.Clean(dir), nil
}

// check also cleans the paths.
func (o *SessionOptions) check() (err error) {
	if o.Dir != "" {
		o.Dir, err = checkDir("cwd", o.Dir)
	}
	o.MoreDirs = slices.Clone(o.MoreDirs)
	for i := 0; i < len(o.MoreDirs) && err == nil; i++ {
		o.MoreDirs[i], err = checkDir("an additional directory", o.MoreDirs[i])
	}
	return err
}

func checkDir(what, dir string) (string, error) {
	dir, err := absolute(what, dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", kindError{ErrInvalid, fmt.Errorf("%s must be a folder that exists, and %q is not", what, dir)}
	}
	return dir, nil
}
