package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/paths"
)

// OpenOptions say how a session is opened. Package agent documents those up to Replay.
type OpenOptions struct {
	Dir           string
	MoreDirs      []string
	System        string
	ReplaceSystem bool
	Servers       []config.Server
	Frontend      frontend.Frontend
	Replay        bool
	// Previous is the handle that the same client has on the session already, or nil. The new one replaces it.
	Previous *Session
	// Worktree gives a new session a git worktree of its own.
	Worktree bool
	// Continue has a resumed session go on with work that was cut off, wherever that ran.
	Continue bool
	// Join adds to the folders and servers that the session has, as a second client always does.
	Join bool

	// warnings have come up before the session had a frontend.
	warnings []string
	// attached, unless nil, is called once the session has this frontend.
	attached func()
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
	j := journal.Open(log, nil)
	if opts.Worktree {
		if _, err := (Worktrees{db, reg.dirs}).plan(ctx, j); err != nil {
			return nil, errors.Join(err, log.Close(), db.Delete(ctx, log.Info().ID))
		}
	}
	return reg.open(ctx, db, j, opts)
}

// Resume opens a stored session and follows its running tasks. A session that is open
// here already moves to the new frontend, or in a host gets it beside the others.
// Only one whose folder has gone moves to opts.Dir.
func (reg *Registry) Resume(ctx context.Context, id string, opts OpenOptions) (*Session, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	moves, err := reg.prepareMove(ctx, id, opts.Dir)
	if err != nil {
		return nil, err
	}
	for {
		e, opened := reg.live.getOrReserve(id)
		if e == nil {
			opts.attached = sync.OnceFunc(opened) // the next client need not wait for this one's replay
			defer opts.attached()
			return reg.resumeStored(ctx, id, opts, moves)
		}
		s := &Session{engine: e}
		if err := s.reattach(ctx, opts); !errors.Is(err, fault.ErrClosed) {
			return s, err
		}
		<-e.gone // it was on its way out
	}
}

func (reg *Registry) resumeStored(ctx context.Context, id string, opts OpenOptions, moves bool) (*Session, error) {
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
	logPendingTitle(ctx, db, j)
	return reg.open(ctx, db, j, opts)
}

// open starts the session of a journal, with its first frontend.
func (reg *Registry) open(ctx context.Context, db *store.Store, j *journal.Journal, opts OpenOptions) (*Session, error) {
	var err error
	if opts.warnings, err = (Worktrees{db, reg.dirs}).checkOut(ctx, j); err != nil {
		return nil, errors.Join(err, j.Log().Close())
	}
	e, err := reg.startEngine(db, j)
	if err != nil {
		return nil, err
	}
	s := &Session{engine: e}
	return s, s.attach(ctx, opts, true)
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
