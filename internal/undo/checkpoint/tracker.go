// Package checkpoint finds out what commands change in a session's folders, and keeps
// what they replace.
//
// A scan before and after each command lists all files but build output, and hashes each
// content as git would. A content that git has is not copied: hard links to git's objects
// keep it, and the history too. A scan only asks git, and never writes to a repository.
//
// The state folder holds:
//
//	checkpoints/SESSION/scan      the session's folders as of the last scan
//	checkpoints/SESSION/changes/  a JSON file for each checkpoint
//	contents/PROJECT/objects/     the copies, by hash, for all sessions in the project
//	contents/PROJECT/git/         the links to git's objects
//	contents/PROJECT/sessions/    an empty file for each of those sessions
//	activity/                     the commands and writes that other sessions must know of
package checkpoint

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Options say what a tracker covers, and where it keeps that.
type Options struct {
	// State is belay's state folder, which is left out should it lie in the project.
	State   string
	Session string
	// Folders returns the session's folders, without links. The first is its own.
	Folders func() []string
	// Warn tells the user why commands are not covered.
	Warn func(text string)
}

// A Tracker follows the commands of a session and its subagents. It is safe for concurrent use.
type Tracker struct {
	opts Options

	// scanning is a lock that a context can stop waiting for. It guards the scanner.
	scanning chan struct{}
	scanner

	mu      sync.Mutex
	running []*Command // the oldest first
	turn    int64
}

// New returns a tracker that has read nothing yet.
func New(opts Options) *Tracker {
	return &Tracker{opts: opts, scanning: make(chan struct{}, 1), scanner: scanner{opts: opts}, turn: time.Now().UnixNano()}
}

// A Command is one whose changes are tracked. The tracker fills in Session, Folders and the times.
type Command struct {
	Activity
	// RunsGit is set if it names git.
	RunsGit bool
	// HistoryOnly is set if it runs in a worktree, which shares only git's objects with the session.
	HistoryOnly bool
	// Commit logs a checkpoint by its name, which is empty if nothing has changed. With whole,
	// that is the command's last, and it has done nothing that checkpoints miss.
	Commit func(name string, changes []Change, whole bool) error

	turn       int64
	incomplete bool // it has changed something that cannot be put back
	exited     bool // it waits only for its orphans, and for a scan that succeeds
}

// NewTurn is called before a turn's first command.
func (t *Tracker) NewTurn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turn = time.Now().UnixNano()
}

// Prepare makes the first scan, unless there has been one. It leaves large copies to the
// first command, which a session that only talks never has.
func (t *Tracker) Prepare(ctx context.Context) {
	_ = t.locked(ctx, func() error { // a command's scan says what is wrong
		if t.tree != nil {
			return nil
		}
		return t.refresh(ctx, scanRequest{copyBudget: earlyCopyBudget})
	})
}

// CheckUndoable returns why a command's changes could not all be taken back, or nil if they could.
func (t *Tracker) CheckUndoable(ctx context.Context, historyOnly bool) error {
	return t.locked(ctx, func() error {
		if t.tree != nil && t.hasFolders(t.opts.Folders()) && t.findUnprotected(historyOnly) == nil {
			return nil
		}
		if err := t.refresh(ctx, scanRequest{copyBudget: maxCopies}); err != nil {
			return err
		}
		return t.findUnprotected(historyOnly)
	})
}

// Begin is called before a command starts, and End must follow. It returns what [Tracker.CheckUndoable] would.
func (t *Tracker) Begin(ctx context.Context, c *Command) (unprotected error) {
	sweepActivities(t.opts.State) // a write that a kill has cut off ends here
	t.describe(&c.Activity)
	c.publish(t.opts.State) // before the scan, so that no later write of another session is swept away
	unprotected = t.locked(ctx, func() error {
		if err := t.refresh(ctx, scanRequest{copyBudget: maxCopies, isBeforeCommand: true}); err != nil {
			return err
		}
		c.Started = time.Now()
		t.add(c)
		return t.findUnprotected(c.HistoryOnly)
	})
	c.publish(t.opts.State)
	return unprotected
}

func (t *Tracker) describe(a *Activity) {
	a.Session, a.Folders, a.Started = t.opts.Session, t.opts.Folders(), time.Now()
}

// Resume tracks a command that an earlier process began at this time. It does not wait.
func (t *Tracker) Resume(c *Command, started time.Time) {
	t.describe(&c.Activity)
	c.Started = started
	for _, earlier := range readActivities(t.opts.State) {
		if earlier.Run == c.Run {
			c.Started = earlier.Started // it knows when the first scan was done
		}
	}
	c.publish(t.opts.State)
	t.add(c)
}

func (t *Tracker) add(c *Command) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.turn, t.running = t.turn, append(t.running, c)
}

// End is called after a command's exit. If its scan fails, the next one makes up for it.
func (t *Tracker) End(ctx context.Context, c *Command) {
	if !slices.Contains(t.commands(), c) {
		t.finish(c)
		return
	}
	err := t.locked(ctx, func() error {
		c.exited = true
		return t.refresh(ctx, scanRequest{copyBudget: maxCopies})
	})
	if err != nil {
		t.opts.Warn("belay could not yet note what a command has changed, so /undo may miss it: " + err.Error() + ".")
	}
}

func (t *Tracker) finish(c *Command) {
	t.Drop(c)
	c.Ended = time.Now()
	if exit := c.exit(); exit != nil {
		c.Ended = exit.At
	}
	c.publish(t.opts.State)
	sweepActivities(t.opts.State)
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

// Flush logs what the running commands have changed so far.
func (t *Tracker) Flush(ctx context.Context) error {
	if err := t.flush(ctx, nil); !isPermanent(err) {
		return err
	}
	return nil
}

func (t *Tracker) flush(ctx context.Context, only *pathSet) error {
	if len(t.commands()) == 0 {
		return nil
	}
	return t.locked(ctx, func() error { return t.refresh(ctx, scanRequest{copyBudget: maxCopies, only: only}) })
}

// BeginWrite is called before belay itself writes these paths, and done after it. What changes
// there in between is attributed to no command, of this session or another.
func (t *Tracker) BeginWrite(ctx context.Context, paths []string) (done func()) {
	only := newPathSet(paths)
	_ = t.flush(ctx, only) // a command's last scan says what is wrong
	write := &Activity{Writes: paths, OnlyWrites: true}
	t.describe(write)
	release := write.lockWhileWriting(t.opts.State)
	write.publish(t.opts.State)
	return func() {
		_ = t.flush(context.WithoutCancel(ctx), only)
		write.Ended = time.Now()
		write.publish(t.opts.State)
		release()
		sweepActivities(t.opts.State)
	}
}

func (t *Tracker) locked(ctx context.Context, f func() error) error {
	select {
	case t.scanning <- struct{}{}:
		defer func() { <-t.scanning }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// refresh scans, and logs the changes of the running commands.
func (t *Tracker) refresh(ctx context.Context, r scanRequest) error {
	commands := t.commands()
	// Asked before the scan, since an orphan may change a file and exit during that.
	last := slices.DeleteFunc(slices.Clone(commands), func(c *Command) bool { return !c.exited || r.only != nil || c.hasOrphans() })
	r.found = func(changes []Change, hasBaseline bool) error {
		var owned map[*Command][]Change
		if len(commands) > 0 && len(changes) > 0 {
			owned = t.attribution(commands).assign(changes, t.store.mirror)
		}
		for _, c := range commands {
			c.incomplete = c.incomplete || !hasBaseline
			if err := t.log(c, owned[c], slices.Contains(last, c) && t.coversAll(c)); err != nil {
				return err
			}
		}
		return nil
	}
	err := t.scan(ctx, r)
	if t.disabled != nil {
		last = commands // no later scan will see their changes
	}
	for i := 0; i < len(last) && (err == nil || t.disabled != nil); i++ {
		t.finish(last[i])
	}
	return err
}

func (t *Tracker) log(c *Command, changes []Change, whole bool) (err error) {
	var name string
	if changes != nil {
		name, err = Checkpoint{Project: t.store.project, Turn: c.turn, RanGit: c.RunsGit, Changes: changes}.save(t.opts.State, t.opts.Session)
	}
	if err != nil || name == "" && !whole {
		return err
	}
	return c.Commit(name, changes, whole)
}

// coversAll reports whether checkpoints cover all that a command can have done.
func (t *Tracker) coversAll(c *Command) bool {
	return c.OnlyWrites && !c.incomplete && !c.HistoryOnly && !slices.ContainsFunc(c.Writes, func(path string) bool {
		n, _ := t.tree.nearest(path)
		return n == nil || !n.Kind.restorable() || isInGitFolder(path)
	})
}
