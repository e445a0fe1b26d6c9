package undo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/undo/checkpoint"
)

// keptRefs is where a commit that nothing else leads to is named, so that git keeps it.
const keptRefs = "refs/belay/kept/"

// A refFixer has git put back the branches, tags and stash entries that a turn has destroyed.
// It never moves HEAD, and removes no ref.
type refFixer struct {
	*repoHistory
	ctx    context.Context
	report *Report
}

func (f refFixer) git(args ...string) (string, error) {
	return checkpoint.Git(f.top).Run(f.ctx, args...)
}

// A refChange is what the turns have done to one ref. Either object is empty if there was none.
type refChange struct {
	from, to string
	isSure   bool
}

func (h *repoHistory) refChanges() map[string]refChange {
	changes := map[string]refChange{}
	for _, s := range h.refs {
		if s.before == nil || s.after == nil {
			continue
		}
		for _, name := range slices.Concat(slices.Collect(maps.Keys(s.before.Named)), slices.Collect(maps.Keys(s.after.Named))) {
			from, to := s.before.Named[name], s.after.Named[name]
			if from == to {
				continue
			}
			c, isKnown := changes[name]
			if !isKnown {
				c = refChange{from: from, isSure: true}
			}
			c.to, c.isSure = to, c.isSure && s.isSure
			changes[name] = c
		}
	}
	return changes
}

func (f refFixer) restoreRefs() {
	if len(f.refs) == 0 {
		return
	}
	now, err := checkpoint.ListRefs(f.ctx, f.top)
	if err != nil {
		f.remains("git could not list the branches: %v", err)
		return
	}
	changes := f.refChanges()
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if c := changes[name]; c.from != "" && now.Named[name] != c.from && f.dropsCommits(name, c) {
			f.restoreRef(name, c, now)
		}
	}
	f.restoreStash(now)
	for _, s := range f.refs {
		if s.before != nil && s.before.Head != "" && s.before.Head != now.Head && s.before.Branch == "" {
			f.keep(s.before.Head)
		}
	}
}

// dropsCommits is false of a ref that has only moved on, or that follows a remote.
func (f refFixer) dropsCommits(name string, c refChange) bool {
	if c.to == "" || strings.HasPrefix(name, "refs/remotes/") {
		return c.to == ""
	}
	_, err := f.git("merge-base", "--is-ancestor", c.from, c.to)
	return err != nil
}

func (f refFixer) restoreRef(name string, c refChange, now checkpoint.RefList) {
	what := describeRef(name)
	switch {
	case f.move != nil && name == f.move.from.Branch && c.to != "": // the move says how to go back
		f.keep(c.from)
	case !c.isSure || now.Named[name] != c.to || c.to != "" && f.isCheckedOut(name):
		f.keep(c.from)
		f.remains("Left as it is: %s, which was at %s before the turn", what, short(c.from))
	default:
		if _, err := f.git("update-ref", "-m", "belay: undo", name, c.from, c.to); err != nil {
			f.keep(c.from)
			f.remains("Left as it is: %s, which was at %s, because %v", what, short(c.from), err)
		} else if c.to == "" {
			f.restored("Restored: %s", what)
		} else {
			f.keep(c.to)
			f.restored("Restored: %s, which the turn had moved to %s", what, short(c.to))
		}
	}
}

func (f refFixer) isCheckedOut(name string) bool {
	out, err := f.git("for-each-ref", "--format=%(worktreepath)", name)
	return err != nil || strings.TrimSpace(out) != ""
}

// keep gives a commit a ref of its own, unless one leads to it already.
func (f refFixer) keep(commit string) {
	if out, err := f.git("for-each-ref", "--count=1", "--contains", commit); err == nil && out == "" {
		_, _ = f.git("update-ref", keptRefs+short(commit), commit) // the report names it in any case
	}
}

// restoreStash puts back each entry that a turn has dropped or popped, on top of the stash.
func (f refFixer) restoreStash(now checkpoint.RefList) {
	_, removed := f.stashChanges()
	for _, entry := range slices.Backward(removed) {
		if hasEntry(now.Stash, entry) {
			continue
		}
		if _, err := f.git("stash", "store", "--message", entry.Message, entry.Commit); err != nil {
			f.remains("The stash no longer has %q. To put it back: git stash store %s", entry.Message, short(entry.Commit))
		} else {
			f.restored("Restored: the stash entry %q", entry.Message)
		}
	}
}

func hasEntry(stash []checkpoint.StashEntry, entry checkpoint.StashEntry) bool {
	return slices.ContainsFunc(stash, func(other checkpoint.StashEntry) bool { return other.Commit == entry.Commit })
}

// stashChanges returns the entries that the turns have added and left, and those of the user's that they have removed.
func (h *repoHistory) stashChanges() (added, removed []checkpoint.StashEntry) {
	for _, s := range h.refs {
		if s.before == nil || s.after == nil {
			continue
		}
		for _, entry := range s.before.Stash {
			switch {
			case hasEntry(s.after.Stash, entry):
			case hasEntry(added, entry):
				added = slices.DeleteFunc(added, func(other checkpoint.StashEntry) bool { return other.Commit == entry.Commit })
			default:
				removed = append(removed, entry)
			}
		}
		for _, entry := range s.after.Stash {
			if !hasEntry(s.before.Stash, entry) {
				added = append(added, entry)
			}
		}
	}
	return added, removed
}

func (f refFixer) restored(format string, args ...any) {
	f.report.Restored = append(f.report.Restored, f.in(fmt.Sprintf(format, args...)))
}

func (f refFixer) remains(format string, args ...any) {
	f.report.Remains = append(f.report.Remains, f.in(fmt.Sprintf(format, args...)))
}

func describeRef(name string) string {
	if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
		return "the branch " + branch
	}
	if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
		return "the tag " + tag
	}
	return name
}

func short(commit string) string { return commit[:min(len(commit), 12)] }

// shellWord is for a command that the user may paste. A branch's name can hold $ and backticks.
func shellWord(text string) string {
	quoted, _ := syntax.Quote(text, syntax.LangBash) // a ref has no NUL
	return quoted
}
