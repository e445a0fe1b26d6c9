package agent

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/command"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// SessionOptions say how a session is opened.
type SessionOptions struct {
	// Dir is the absolute path of the folder to work in. For Resume it is the
	// frontend's folder, and may be empty.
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

func (s Server) internal() config.Server {
	return config.Server{Name: s.Name, Command: s.Command, Env: s.Env, URL: s.URL, SSE: s.SSE, Headers: s.Headers}
}

// NewSession starts a session. Its MCP servers connect in the background.
func (a *Agent) NewSession(ctx context.Context, opts SessionOptions) (*Session, error) {
	if opts.Dir == "" {
		return nil, fault.Invalid("a new session needs the absolute path of its folder")
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	db, err := a.store.open(ctx)
	if err != nil {
		return nil, err
	}
	log, err := db.Create(ctx, opts.Dir, "")
	if err != nil {
		return nil, err
	}
	return a.open(ctx, db, journal.Open(log, nil), opts)
}

// Resume opens a stored session and re-attaches its running tasks. A session
// that is open in this agent already moves to the new frontend.
//
// The session stays in its folder. If opts.Dir is another one, a notice says so, and
// opts.MoreDirs and opts.Servers are not used. Only a session whose folder has gone
// moves to opts.Dir. It then loses its grants and subagents, and does no work until
// the next prompt.
func (a *Agent) Resume(ctx context.Context, id string, opts SessionOptions) (*Session, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	moves, err := a.prepareMove(ctx, id, opts.Dir)
	if err != nil {
		return nil, err
	}
	if e := a.live.Get(id); e != nil {
		s := a.sessionOf(e)
		if err := s.reattach(ctx, opts); !errors.Is(err, ErrClosed) {
			return s, err
		}
		<-e.Gone() // it was on its way out
	}
	db, err := a.store.open(ctx)
	if err != nil {
		return nil, err
	}
	j, err := journal.Resume(ctx, db, id)
	if err != nil {
		return nil, err
	}
	if moves && paths.IsGone(j.Log().Info().Dir) { // another process may have moved it meanwhile
		if err := engine.Move(j, opts.Dir); err != nil {
			return nil, errors.Join(err, j.Log().Close())
		}
	}
	return a.open(ctx, db, j, opts)
}

// Fork starts a session with a copy of another's log, whoever holds that. The
// calls that are running stay the other's: the fork neither follows nor cancels them.
func (a *Agent) Fork(ctx context.Context, id string, opts SessionOptions) (*Session, error) {
	info, err := a.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	opts.Dir = cmp.Or(opts.Dir, info.Dir)
	if err := opts.check(); err != nil {
		return nil, err
	}
	records, err := a.Log(ctx, id)
	if err != nil {
		return nil, err
	}
	var state fold.State
	for _, r := range records {
		state.Apply(r)
	}
	now := time.Now()
	events := state.Severance()
	if !paths.Same(opts.Dir, info.Dir) && len(state.Grants) > 0 { // "make test" is another program there
		events = append(events, session.Revoked{Grants: state.Grants})
	}
	for _, e := range events {
		records = append(records, session.Record{At: now, Event: e})
	}
	db, err := a.store.open(ctx)
	if err != nil {
		return nil, err
	}
	log, err := db.Create(ctx, opts.Dir, "")
	if err != nil {
		return nil, err
	}
	// These go past the session, which would list the other's tasks as its own.
	for _, r := range records {
		log.Append(r)
	}
	log.Touch(state.Title, now)
	if err := log.Flush(); err != nil {
		return nil, errors.Join(err, log.Close(), db.Delete(ctx, log.Info().ID))
	}
	return a.open(ctx, db, journal.Open(log, records), opts)
}

// open starts the session of a journal, with its first frontend.
func (a *Agent) open(ctx context.Context, db *store.Store, j *journal.Journal, opts SessionOptions) (*Session, error) {
	e, err := a.startEngine(db, j)
	if err != nil {
		return nil, err
	}
	s := a.sessionOf(e)
	return s, s.attach(ctx, opts, true)
}

func (a *Agent) startEngine(db *store.Store, j *journal.Journal) (*engine.Engine, error) {
	shared := engine.Shared{
		Store: db, Runners: &a.runners, Live: &a.live, LanguageServers: &a.languageServers, Tools: a.opts.Tools, Host: a.opts.Socket != "",
	}
	return engine.Open(shared, j, scope.Options{
		Dirs: a.dirs, Mode: a.mode, Override: a.opts.override, Reserved: command.Reserved(), Embedded: a.opts.Servers,
	})
}

func (a *Agent) sessionOf(e *engine.Engine) *Session {
	return &Session{engine: e, watcher: &a.watcher, hosted: a.opts.Socket != ""}
}

// borrow returns a session to act on without a frontend, and what to call
// afterwards. It starts only the servers that the session's tasks need.
func (a *Agent) borrow(ctx context.Context, id string) (e *engine.Engine, giveBack func() error, err error) {
	db, err := a.store.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	if e := a.live.Get(id); e != nil {
		if unpin, ok := e.Pin(); ok {
			return e, func() error { unpin(); return nil }, nil
		}
		<-e.Gone()
	}
	j, err := journal.Resume(ctx, db, id)
	if err != nil {
		return nil, nil, err
	}
	j.Log().Leaving()
	if e, err = a.startEngine(db, j); err != nil {
		return nil, nil, err
	}
	e.Scope.Env.Load() // its problems are for a frontend to hear of
	e.Scope.Servers.Sync()
	e.Journal.Update(e.Recover())
	return e, func() error { return e.Detach(ctx, 0) }, nil
}

func absolute(what, dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", fault.Invalid("%s must be an absolute path, and %q is not", what, dir)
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
		return "", fault.Invalid("%s must be a folder that exists, and %q is not", what, dir)
	}
	return dir, nil
}
