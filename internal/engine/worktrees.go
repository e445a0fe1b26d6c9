package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
)

// Worktrees looks after the worktrees that whole sessions work in. A subagent's is its parent's matter.
//
// Such a session belongs to the user's folder, whose settings and grants apply. Its worktree is checked
// out whenever it is opened, and removed when it is merged or deleted.
type Worktrees struct {
	store *store.Store
	dirs  config.Dirs
}

// Worktrees returns those of the registry's sessions.
func (reg *Registry) Worktrees(ctx context.Context) (Worktrees, error) {
	db, err := reg.store.flushed(ctx)
	return Worktrees{store: db, dirs: reg.dirs}, err
}

// treeOf returns nil for a session that has no worktree.
func treeOf(j *journal.Journal) (*worktree.Tree, error) {
	event := journal.Get(j, func(tx *journal.Tx) session.Worktree { return tx.State.Worktree })
	if event.Dir == "" {
		return nil, nil
	}
	return decodeTree(event)
}

func decodeTree(event session.Worktree) (*worktree.Tree, error) {
	tree := new(worktree.Tree)
	if err := json.Unmarshal(event.Detail, tree); err != nil {
		return nil, fmt.Errorf("the session's record of its worktree %s is damaged: %w", event.Dir, err)
	}
	return tree, nil
}

// policy returns the rules that say which files of a project must not be committed or copied.
func (w Worktrees) policy(dir string) (permission.Policy, error) {
	env := environment.New(environment.Options{
		Dirs: w.dirs, Dir: dir, Override: func(s config.Settings) config.Settings { return s }, Discovered: func() {},
	})
	defer env.Close()
	env.Load() // its problems are for a frontend to hear of
	return environment.ImportPolicy(env.Current().Settings, w.dirs, dir), env.Current().Err
}

// plan gives a session a worktree of the project's files as they are now.
func (w Worktrees) plan(ctx context.Context, j *journal.Journal) (tree worktree.Tree, _ error) {
	info := j.Log().Info()
	policy, err := w.policy(info.Dir)
	if err != nil {
		return tree, err
	}
	if tree, err = worktree.Prepare(ctx, info.Dir, filepath.Join(w.dirs.State, "worktrees"), info.ID, policy.Private); err != nil {
		return tree, fault.Of(fault.ErrInvalid, err)
	}
	detail, _ := json.Marshal(tree) // strings cannot fail
	return tree, j.Commit(session.Worktree{Dir: tree.Dir, Branch: tree.Branch, Detail: detail})
}

// checkOut does nothing for a session that has no worktree, or whose folder is there. It returns what the
// user must be told of work that has gone.
func (w Worktrees) checkOut(ctx context.Context, j *journal.Journal) (warnings []string, _ error) {
	tree, err := treeOf(j)
	if tree == nil {
		return nil, err
	}
	if tree.WasDeleted() {
		warnings = append(warnings, "The folder of the session's worktree has been deleted, and with it all changes that were not committed.")
	}
	isGone := false
	if journal.Get(j, func(tx *journal.Tx) bool { return tx.State.Title != "" }) { // else its branch is yet to be made
		if isGone, err = tree.IsGone(ctx); err != nil {
			return nil, fmt.Errorf("open the session's worktree of %s: %w", tree.Origin, err)
		}
	}
	if isGone {
		warnings = append(warnings, "The session's branch has gone, so its worktree starts anew from the project's files as they are now.")
		if *tree, err = w.plan(ctx, j); err != nil {
			return nil, err
		}
	}
	for _, warning := range warnings {
		j.Record(session.Remark{Text: warning})
	}
	policy, err := w.policy(j.Log().Info().Dir)
	if err != nil {
		return nil, err
	}
	return warnings, tree.Open(ctx, policy.MayCopy)
}

// A Checkout is a session's worktree, with what is needed to commit its work.
type Checkout struct {
	worktree.Tree
	Work worktree.Work
}

// Of returns nil for a session that has no worktree.
func (w Worktrees) Of(ctx context.Context, info session.Info) (*Checkout, error) {
	var c *Checkout
	for r, err := range w.store.Scan(ctx, info.ID) {
		if err != nil {
			return nil, err
		}
		switch e := r.Event.(type) {
		case session.Worktree:
			tree, err := decodeTree(e)
			if err != nil {
				return nil, err
			}
			c = &Checkout{Tree: *tree}
		case session.FileChanged:
			if c != nil {
				c.Work.Edited = append(c.Work.Edited, e.Path)
			}
		}
		if c == nil { // a log with a worktree begins with that
			break
		}
	}
	if c == nil {
		return nil, nil
	}
	policy, err := w.policy(info.Dir)
	c.Work.Subject, c.Work.Private = cmp.Or(redact.Mask(info.Title), "Record a session's work"), policy.Private
	return c, err
}

// Merge merges the work of a session into the user's files, and returns the report of that. It then removes
// the worktree's folder, unless a process has the session open or one of its tasks runs.
func (w Worktrees) Merge(ctx context.Context, s Summary) (string, error) {
	if s.IsOpen && s.State != Idle && s.Outcome == "" {
		return "", fmt.Errorf("session %s is still at work; wait for it with `belay sessions wait %[1]s`, or end it with `belay sessions stop %[1]s`", s.ID)
	}
	c, err := w.Of(ctx, s.Info)
	if c == nil || err != nil {
		return "", cmp.Or(err, fault.Invalid("session %s has no worktree: it works in the files of %s, so there is nothing to merge", s.ID, s.Dir))
	}
	if c.WasDeleted() {
		return "", fmt.Errorf("the session's worktree %s has been deleted, and with it all changes that were not committed; "+
			"`belay sessions merge %s` merges those that were, if the branch is still there", c.Root, c.Branch)
	}
	log, err := w.store.Take(ctx, s.ID) // so that no one begins to work in a folder that is about to go
	if err == nil {
		log.Leaving()
		defer log.Close()
	} else if !errors.Is(err, fault.ErrHeld) {
		return "", err
	}
	outcome, err := c.Save(ctx, c.Work)
	if err != nil {
		return "", err
	}
	text := "The session has no work on a branch, so there is nothing to merge."
	if outcome.HasBranch() {
		merged, err := worktree.Merge(ctx, c.Origin, c.Branch)
		if err != nil {
			return "", err
		}
		text = merged.String()
	}
	tasks, err := w.store.Tasks(ctx, s.ID)
	if err == nil && log != nil && !slices.ContainsFunc(tasks, func(t session.Task) bool { return !t.State.Ended() }) {
		outcome, err = c.Finish(ctx, c.Work)
	}
	return strings.TrimSpace(text + "\n" + outcome.Remarks()), err
}

// discard is for a session that is being deleted. Work that has not been merged stays on its branch.
func (w Worktrees) discard(ctx context.Context, c *Checkout) {
	if _, err := c.Discard(ctx, c.Work); err != nil {
		slog.Warn("a deleted session's worktree stays", "folder", c.Root, "error", err)
	}
}
