// Package checkpoint finds out what commands change in a git project, and keeps the way back.
//
// A scan lists what git does not ignore, and names each content as git would. A content
// that git has is copied only once a command has replaced it, so a clean project costs next
// to no space. git is only ever asked: its index, refs and objects are never written.
//
// A tracker's folder holds:
//
//	tree      the entries as of the last scan: JSON lines, of which a path's last one holds
//	objects/  contents, by name
//	changes/  a JSON file for each checkpoint
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// The budgets. Past one, checkpoints are off for the session.
const (
	maxEntries = 100_000
	maxSpace   = 512 << 20
	maxScan    = 30 * time.Second
)

// maxWait is how long a command waits for a scan that is under way. Then it runs uncovered.
const maxWait = 10 * time.Second

// Options say what a tracker covers, and where it keeps that.
type Options struct {
	// Dir is in the project.
	Dir    string
	Folder string
	// Skip is a folder that is left out, should it lie in the project.
	Skip string
	// Warn tells the user why commands are not covered.
	Warn func(text string)
}

// A Tracker is safe for concurrent use. Outside a git project it does nothing.
type Tracker struct {
	opts Options

	// scanning is a lock that a context can stop waiting for. It guards tree and off.
	scanning chan struct{}
	tree     *tree
	off      error

	mu      sync.Mutex
	running []*Command // the oldest first
}

// New returns a tracker that has read nothing yet.
func New(opts Options) *Tracker { return &Tracker{opts: opts, scanning: make(chan struct{}, 1)} }

// A Command is one whose changes are tracked.
type Command struct {
	// OnlyWrites is set if it does nothing but change the files in Writes.
	Writes     []string
	OnlyWrites bool
	Started    time.Time
	// Ended returns the time of its exit, or zero while it runs.
	Ended func() time.Time
	// Commit logs a checkpoint by its name, which is empty if nothing has changed. With whole,
	// that is the command's last, and it has done nothing that checkpoints miss.
	Commit func(name string, whole bool) error

	missed bool // it has changed something that cannot be put back
}

// Prepare makes the first scan, unless there has been one.
func (t *Tracker) Prepare(ctx context.Context) {
	if _, err := os.Stat(filepath.Join(t.opts.Folder, treeFile)); err != nil {
		_ = t.scan(ctx, nil, nil) // a command's scan says what is wrong
	}
}

// Begin comes before a command starts, and sets its Started.
func (t *Tracker) Begin(ctx context.Context, c *Command) {
	err := t.scan(ctx, t.commands, func() {
		c.Started = time.Now()
		t.Resume(c)
	})
	t.warn(ctx, err)
}

// Resume tracks a command that an earlier process began. It does not wait.
func (t *Tracker) Resume(c *Command) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running = append(t.running, c)
}

// End comes after a command's exit.
func (t *Tracker) End(ctx context.Context, c *Command) {
	defer t.Drop(c)
	if !slices.Contains(t.commands(), c) {
		return
	}
	t.warn(ctx, t.scan(ctx, t.commands, func() {
		t.Drop(c)
		if t.tree.coversAll(t.opts.Dir, c) {
			_ = c.Commit("", true) // without it, the command is only listed once too often
		}
	}))
}

// Drop leaves a command that runs on to a later process.
func (t *Tracker) Drop(c *Command) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running = slices.DeleteFunc(t.running, func(other *Command) bool { return other == c })
}

func (t *Tracker) commands() []*Command {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.running)
}

// Aside comes before belay itself writes files, and done after it. What changes in
// between is put down to no command.
func (t *Tracker) Aside(ctx context.Context) (done func()) {
	if len(t.commands()) == 0 || t.scan(ctx, t.commands, nil) != nil {
		return func() {}
	}
	return func() { t.warn(ctx, t.scan(context.WithoutCancel(ctx), nil, nil)) }
}

var (
	errNoProject = errors.New("the folder is in no git project")
	errBusy      = errors.New("the project was still being read")
)

func (t *Tracker) warn(ctx context.Context, err error) {
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, errNoProject):
	case errors.Is(err, errBusy):
		t.opts.Warn("/undo does not cover every command, because one had to start while " + err.Error() + ".")
	default:
		t.opts.Warn("Checkpoints are off in this session, so /undo does not cover what commands change: " + err.Error() + ".")
	}
}

// scan brings the tree up to date, puts its changes down to the commands that owners
// returns, and then calls then before any other scan. Either may be nil.
func (t *Tracker) scan(ctx context.Context, owners func() []*Command, then func()) error {
	top, found := git.Find(paths.Resolve(t.opts.Dir))
	if !found {
		return errNoProject
	}
	select {
	case t.scanning <- struct{}{}:
		defer func() { <-t.scanning }()
	case <-time.After(maxWait):
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	if t.off != nil {
		return t.off
	}
	limited, cancel := context.WithTimeout(ctx, maxScan)
	defer cancel()
	err := t.update(limited, top, owners)
	switch {
	case err == nil && then != nil:
		then()
	case err == nil || ctx.Err() != nil:
	case limited.Err() != nil:
		t.switchOff(fmt.Errorf("reading the project takes more than %v", maxScan))
	default:
		t.switchOff(err)
	}
	return cmp.Or(t.off, err)
}

// switchOff keeps only what the checkpoints so far need.
func (t *Tracker) switchOff(why error) {
	t.off, t.tree = why, nil
	_ = os.Remove(filepath.Join(t.opts.Folder, treeFile)) // there may be none
	(&store{folder: t.opts.Folder}).prune(nil)
}

func (t *Tracker) update(ctx context.Context, top string, owners func() []*Command) (err error) {
	if home, err := os.UserHomeDir(); err == nil && paths.Within(top, paths.Resolve(home)) {
		return errors.New("the git project is the home folder, or holds it")
	}
	if t.tree == nil || t.tree.repo.Dir != top {
		if t.tree, err = openTree(ctx, top, t.opts); err != nil {
			return err
		}
	}
	changes, err := t.tree.scan(ctx)
	if err != nil {
		return err
	}
	if owners != nil && !t.tree.scanned {
		for _, c := range owners() {
			c.missed = true // there is nothing to compare with
		}
	} else if owners != nil {
		for c, own := range attribute(t.tree, changes, owners()) {
			name, err := t.tree.store.save(ctx, t.tree.repo, own)
			if err == nil {
				err = c.Commit(name, false)
			}
			if err != nil {
				return err
			}
		}
	}
	return t.tree.apply(changes)
}
