// Package environment loads what a session reads from files: its settings, which of a project's settings
// are trusted, and instructions, commands and skills.
//
// They form an immutable [Snapshot], which is loaded outside any session's lock and swapped whole.
package environment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/config/watch"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// A Snapshot is one reading of the files. It never changes.
type Snapshot struct {
	Settings config.Settings
	// Err is set if the user's settings have never been valid. Settings then holds defaults, which could
	// send a prompt to a provider that the user did not intend.
	// It is also set if a project's deny rules cannot be read.
	Err   error
	Files project.Files
	// Untrusted are the project's settings files that await the user's decision.
	Untrusted []config.ProjectFile
	// Version changes when a model must be opened again.
	Version int

	// discovered, unless nil, is closed once local servers have listed their models.
	discovered chan struct{}
}

// UsualModel returns the model of a session that has chosen none.
func (s *Snapshot) UsualModel() (string, error) { return model.Default(s.Settings) }

// Options say where the files are.
type Options struct {
	Dirs config.Dirs
	Dir  string
	// Override applies last, and takes precedence over every file.
	Override func(config.Settings) config.Settings
	// Reserved are the names that a command file cannot have.
	Reserved []string
	// Discovered is called when local servers' models have been added to the snapshot.
	Discovered func()
}

// An Environment is safe for concurrent use.
type Environment struct {
	opts    Options
	current atomic.Pointer[Snapshot]
	// searched is the last snapshot for which NewlyUnused has looked.
	searched atomic.Pointer[Snapshot]
	watch    atomic.Pointer[watch.Subscription]

	life        context.Context
	end         context.CancelFunc
	discovering sync.WaitGroup

	// loading is held while a snapshot is made, and guards the rest.
	loading  sync.Mutex
	own      *config.Settings // the user's last good settings
	layers   config.Layers
	declined []string // the digests of the files that the user declined
	problems []string
}

// New returns an environment that has read nothing yet. It must be closed.
func New(opts Options) *Environment {
	e := &Environment{opts: opts}
	e.life, e.end = context.WithCancel(context.Background())
	e.current.Store(&Snapshot{Settings: config.Defaults()})
	return e
}

// UserSettings reads the user's own settings.
func UserSettings(dirs config.Dirs) (config.Settings, error) {
	s, err := config.Load(dirs)
	if err != nil {
		return s, fault.Of(fault.ErrSettings, err)
	}
	s.Digest = "own" + s.Digest
	return s, nil
}

// ImportPolicy says which files the instructions of a session in dir may import. It has
// none of a session's grants, which would change the system prompt in mid-session.
func ImportPolicy(s config.Settings, dirs config.Dirs, dir string) permission.Policy {
	return permission.Policy{
		Roots: []string{paths.Resolve(dir)},
		Own:   []string{paths.Resolve(dirs.Config), paths.Resolve(dirs.File()), paths.Resolve(dirs.State)},
		Allow: s.Permissions.Allow,
		Deny:  s.Permissions.Deny,
		Ask:   s.Permissions.Ask,
	}
}

// Current returns the newest snapshot.
func (e *Environment) Current() *Snapshot { return e.current.Load() }

// Ready returns the newest snapshot, once it has the local servers' models.
func (e *Environment) Ready(ctx context.Context) (*Snapshot, error) {
	for {
		now := e.Current()
		if now.discovered == nil {
			return now, nil
		}
		select {
		case <-now.discovered:
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

// Load reads the files. One that is broken keeps its last good state. Load returns
// the problems that are new, and whether the settings have changed.
func (e *Environment) Load() (problems []string, changed bool) {
	e.loading.Lock()
	defer e.loading.Unlock()
	before, folders := e.Current(), project.Folders(e.opts.Dir)
	next := *before
	next.Files = project.Load(e.opts.Dirs.Config, folders, before.Files)
	settings, faults := e.readSettings(&next, folders)
	DistrustWritable(settings, e.opts.Dir)
	next.Files = next.Files.WithImports(ImportPolicy(settings, e.opts.Dirs, e.opts.Dir))
	changed = settings.Digest != before.Settings.Digest
	if changed {
		next.Settings, next.Version = settings, before.Version+1
		e.discover(&next)
	}
	all := slices.Concat(next.Files.Problems, faults, e.clashes(next.Files), e.watchFiles(next.Files, folders))
	e.current.Store(&next)
	problems = slices.DeleteFunc(slices.Clone(all), func(p string) bool { return slices.Contains(e.problems, p) })
	e.problems = all
	return problems, changed
}

// readSettings also sets next's Err and Untrusted.
func (e *Environment) readSettings(next *Snapshot, folders []string) (_ config.Settings, problems []string) {
	own, err := UserSettings(e.opts.Dirs)
	if err == nil {
		own = e.opts.Override(own)
		e.own = &own
	} else {
		problems = append(problems, err.Error())
	}
	if e.own == nil {
		next.Err, next.Untrusted = err, nil
		return next.Settings, problems
	}
	settings, untrusted, faults := e.layers.Apply(*e.own, e.opts.Dirs, folders)
	next.Err = nil
	for _, err := range faults {
		problems = append(problems, err.Error())
		if errors.Is(err, config.ErrDenyRulesUnread) {
			next.Err = fault.Of(fault.ErrSettings, err)
		}
	}
	problems = append(problems, settings.Notices...)
	next.Untrusted = slices.DeleteFunc(untrusted, func(f config.ProjectFile) bool { return slices.Contains(e.declined, f.Digest()) })
	return e.opts.Override(settings), problems
}

func (e *Environment) clashes(files project.Files) (problems []string) {
	for _, c := range files.Commands {
		if slices.Contains(e.opts.Reserved, c.Name) {
			problems = append(problems, fmt.Sprintf("%s is left out: its name clashes with belay's own /%s.", c.Path, c.Name))
		}
	}
	return problems
}

func (e *Environment) watchFiles(files project.Files, folders []string) (problems []string) {
	watching := e.watch.Load()
	if watching == nil {
		return nil
	}
	if err := watching.Set(slices.Concat(files.Watch, config.WatchedPaths(folders), []string{e.opts.Dirs.File()})); err != nil {
		return []string{fmt.Sprintf("belay cannot watch its files (%v), so it reads them again at each prompt.", err)}
	}
	return nil
}

// discover asks local servers for their models, in the background.
func (e *Environment) discover(next *Snapshot) {
	settings, names := next.Settings, model.Discoverable(next.Settings, false)
	next.discovered = nil
	if len(names) == 0 || e.life.Err() != nil {
		return
	}
	done := make(chan struct{})
	next.discovered = done
	e.discovering.Go(func() {
		settings = model.Discover(e.life, settings, names)
		e.change(func(s *Snapshot) {
			if s.discovered == done { // else newer settings have a discovery of their own
				s.Settings, s.Version, s.discovered = settings, s.Version+1, nil
			}
		})
		close(done)
		e.opts.Discovered()
	})
}

func (e *Environment) change(edit func(*Snapshot)) {
	e.loading.Lock()
	defer e.loading.Unlock()
	next := *e.Current()
	edit(&next)
	e.current.Store(&next)
}

// KeysChanged makes models be opened again, as after a logout.
func (e *Environment) KeysChanged() { e.change(func(s *Snapshot) { s.Version++ }) }

// Decline notes that the user does not trust a file as it is now.
func (e *Environment) Decline(f config.ProjectFile) {
	e.loading.Lock()
	defer e.loading.Unlock()
	e.declined = append(e.declined, f.Digest())
	e.layers.Refuse(f)
}

// Watch starts watching the files at the next Load. It returns the channel that receives when one has
// changed, or nil if they are watched already.
func (e *Environment) Watch(w *watch.Watcher) <-chan struct{} {
	e.loading.Lock()
	defer e.loading.Unlock()
	if e.watch.Load() != nil || e.life.Err() != nil {
		return nil
	}
	watching := w.Subscribe()
	e.watch.Store(watching)
	return watching.Changed
}

// Stale reports whether a Load may find something new.
func (e *Environment) Stale() bool {
	watching, now := e.watch.Load(), e.Current()
	// Another window may have trusted a file.
	return watching != nil && (now.Err != nil || len(now.Untrusted) > 0 || watching.Stale())
}

// Close stops the watching and the discovery.
func (e *Environment) Close() {
	e.loading.Lock()
	e.end()
	if watching := e.watch.Swap(nil); watching != nil {
		watching.Close()
	}
	e.loading.Unlock()
	e.discovering.Wait()
}
