package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// OpenOptions say how a session is opened. Package agent documents them.
type OpenOptions struct {
	Dir           string
	MoreDirs      []string
	System        string
	ReplaceSystem bool
	Servers       []config.Server
	Frontend      frontend.Frontend
	Replay        bool
}

// NewSession starts a session. Its MCP servers connect in the background.
func (reg *Registry) NewSession(ctx context.Context, opts OpenOptions) (*Session, error) {
	if opts.Dir == "" {
		return nil, fault.Invalid("a new session needs the absolute path of its folder")
	}
	if err := opts.check(); err != nil {
		return nil, err
	}
	db, err := reg.store.open(ctx)
	if err != nil {
		return nil, err
	}
	log, err := db.Create(ctx, opts.Dir, "")
	if err != nil {
		return nil, err
	}
	return reg.open(ctx, db, journal.Open(log, nil), opts)
}

// Resume opens a stored session and follows its running tasks. A session that is open
// here already moves to the new frontend. Only one whose folder has gone moves to opts.Dir.
func (reg *Registry) Resume(ctx context.Context, id string, opts OpenOptions) (*Session, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	moves, err := reg.prepareMove(ctx, id, opts.Dir)
	if err != nil {
		return nil, err
	}
	if e := reg.live.get(id); e != nil {
		s := &Session{engine: e}
		if err := s.reattach(ctx, opts); !errors.Is(err, fault.ErrClosed) {
			return s, err
		}
		<-e.gone // it was on its way out
	}
	db, err := reg.store.open(ctx)
	if err != nil {
		return nil, err
	}
	j, err := journal.Resume(ctx, db, id)
	if err != nil {
		return nil, err
	}
	if moves && paths.IsGone(j.Log().Info().Dir) { // another process may have moved it meanwhile
		if err := move(j, opts.Dir); err != nil {
			return nil, errors.Join(err, j.Log().Close())
		}
	}
	return reg.open(ctx, db, j, opts)
}

// Fork starts a session with a copy of another's log, whoever holds that. The
// calls that are running stay the other's: the fork neither follows nor cancels them.
func (reg *Registry) Fork(ctx context.Context, id string, opts OpenOptions) (*Session, error) {
	info, err := reg.Info(ctx, id)
	if err != nil {
		return nil, err
	}
	opts.Dir = cmp.Or(opts.Dir, info.Dir)
	if err := opts.check(); err != nil {
		return nil, err
	}
	records, err := reg.Log(ctx, id)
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
	db, err := reg.store.open(ctx)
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
	return reg.open(ctx, db, journal.Open(log, records), opts)
}

// open starts the session of a journal, with its first frontend.
func (reg *Registry) open(ctx context.Context, db *store.Store, j *journal.Journal, opts OpenOptions) (*Session, error) {
	e, err := reg.startEngine(db, j)
	if err != nil {
		return nil, err
	}
	s := &Session{engine: e}
	return s, s.attach(ctx, opts, true)
}

// borrow returns a session to act on without a frontend, and what to call
// afterwards. It starts only the servers that the session's tasks need.
func (reg *Registry) borrow(ctx context.Context, id string) (e *engine, giveBack func() error, err error) {
	db, err := reg.store.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	if e := reg.live.get(id); e != nil {
		if e.countBorrower(1) {
			return e, func() error { e.countBorrower(-1); return nil }, nil
		}
		<-e.gone
	}
	j, err := journal.Resume(ctx, db, id)
	if err != nil {
		return nil, nil, err
	}
	j.Log().Leaving()
	if e, err = reg.startEngine(db, j); err != nil {
		return nil, nil, err
	}
	e.scope.Env.Load() // its problems are for a frontend to hear of
	e.scope.Servers.Sync()
	e.journal.Update(e.prepareRecovery())
	return e, func() error { return e.detach(ctx, 0) }, nil
}

// countBorrower adds n to the borrowers. It reports false if the session is closing already.
func (e *engine) countBorrower(n int) bool {
	return journal.Get(e.journal, func(tx *journal.Tx) bool {
		*e.borrowers.In(tx) += n
		tx.Wake()
		return !e.turns.Closed(tx)
	})
}

func absolute(what, dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", fault.Invalid("%s must be an absolute path, and %q is not", what, dir)
	}
	return filepath.Clean(dir), nil
}

// check also cleans the paths.
func (o *OpenOptions) check() (err error) {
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
