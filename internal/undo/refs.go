package undo

import (
	"cmp"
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

// A refRestorer has git put back the branches, tags and stash entries that a turn has destroyed.
// It never moves HEAD, and leaves no commit without a name.
type refRestorer struct {
	*repoHistory
	ctx    context.Context
	report *Report
}

func (f refRestorer) git(args ...string) (string, error) {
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

// checkRebuilt is called once a destroyed git folder has been restored. Someone may have put back an
// older one before, so its refs are then treated like any that the turn has removed.
func (f refRestorer) checkRebuilt() {
	if _, err := checkpoint.ListRefs(f.ctx, f.top); err != nil {
		f.remains("What the turn removed of git's folder is back, but git cannot read it yet: %v", err)
		return
	}
	f.restored("Restored: git's history, branches and stash")
	for _, s := range f.refsSinceDestroyed {
		if s.before != nil {
			s.after, s.isSure = new(checkpoint.RefList), true
			f.refs = append(slices.Clip(f.refs), s)
		}
	}
}

// restoreRefs does not put a stash entry back that has been applied to the files.
func (f refRestorer) restoreRefs(isApplied bool) {
	if len(f.refs) == 0 {
		return
	}
	now, _ := checkpoint.ListRefs(f.ctx, f.top) // then each ref is left, and the report says where it was
	changes := f.refChanges()
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if c := changes[name]; c.from != "" && now.Named[name] != c.from && f.dropsCommits(name, c) && !f.hasAncestor(now.Named[name], c.from) {
			f.restoreRef(name, c, now)
		}
	}
	f.restoreStash(now, isApplied)
	for _, commit := range f.droppedTips() {
		f.protectCommit(commit)
	}
}

// droppedTips returns the commits that a ref, HEAD or the stash has left during the turns.
// The user may have made any of them while a command ran.
func (h *repoHistory) droppedTips() (tips []string) {
	for _, s := range h.refs {
		if s.before != nil && s.after != nil {
			stay := tipsOf(s.after)
			tips = append(tips, slices.DeleteFunc(slices.Collect(maps.Keys(tipsOf(s.before))), func(tip string) bool { return stay[tip] })...)
		}
	}
	for _, s := range h.refsSinceDestroyed { // of a repository that was made in its place
		tips = slices.AppendSeq(tips, maps.Keys(tipsOf(cmp.Or(s.after, new(checkpoint.RefList)))))
	}
	slices.Sort(tips)
	return slices.Compact(tips)
}

func tipsOf(list *checkpoint.RefList) map[string]bool {
	tips := map[string]bool{list.Unlisted: true}
	tips[list.Head] = true
	for name, object := range list.Named {
		tips[object] = tips[object] || !strings.HasPrefix(name, "refs/remotes/")
	}
	for _, entry := range list.Stash {
		tips[entry.Commit] = true
	}
	maps.DeleteFunc(tips, func(tip string, isOwn bool) bool { return tip == "" || !isOwn })
	return tips
}

// dropsCommits is false of a ref that has only moved on, or that follows a remote.
func (f refRestorer) dropsCommits(name string, c refChange) bool {
	if c.to == "" || strings.HasPrefix(name, "refs/remotes/") {
		return c.to == ""
	}
	return !f.hasAncestor(c.to, c.from)
}

// hasAncestor reports whether other is in commit's history. commit may be empty.
func (f refRestorer) hasAncestor(commit, other string) bool {
	if commit == "" {
		return false
	}
	_, err := f.git("merge-base", "--is-ancestor", other, commit)
	return err == nil
}

func (f refRestorer) restoreRef(name string, c refChange, now checkpoint.RefList) {
	what := describeRef(name)
	switch {
	case f.move != nil && name == f.move.from.Branch && c.to != "": // the move says how to go back
	case !c.isSure || now.Named[name] != c.to || c.to != "" && f.isCheckedOut(name):
		f.remains("Left as it is: %s, since someone else may have moved it or works on it. Before the turn it was at %s", what, short(c.from))
	default:
		if _, err := f.git("update-ref", "-m", "belay: undo", name, c.from, c.to); err != nil {
			f.remains("Left as it is: %s, which was at %s, because %v", what, short(c.from), err)
		} else if c.to == "" {
			f.restored("Restored: %s", what)
		} else {
			f.restored("Restored: %s, which the turn had moved to %s", what, short(c.to))
			f.protectCommit(c.to)
		}
	}
}

func (f refRestorer) isCheckedOut(name string) bool {
	out, err := f.git("for-each-ref", "--format=%(worktreepath)", name)
	return err != nil || strings.TrimSpace(out) != ""
}

// protectCommit gives a commit a ref of its own, unless a ref or the stash leads to it already.
func (f refRestorer) protectCommit(commit string) {
	stashed, _ := f.git("rev-list", "--walk-reflogs", "refs/stash", "--") // there may be no stash
	if out, _ := f.git("for-each-ref", "--count=1", "--contains", commit); out != "" || strings.Contains(stashed, commit) {
		return
	}
	if _, err := f.git("update-ref", keptRefs+short(commit), commit); err != nil {
		f.remains("The commit %s may be on no branch any more. To keep it: git branch rescued %[1]s", short(commit))
	} else {
		f.remains("No branch has the commit %s any more, so it is kept as %s", short(commit), keptRefs+short(commit))
	}
}

// restoreStash puts back each entry that a turn has dropped, on top of the stash.
func (f refRestorer) restoreStash(now checkpoint.RefList, isApplied bool) {
	_, removed := f.stashChanges()
	if len(removed) == 0 {
		return
	}
	if len(removed) == 1 && isApplied {
		f.protectCommit(removed[0].Commit)
		return
	}
	if now.Unlisted != "" { // git would not list it again while the ref has it
		_, _ = f.git("update-ref", "-d", "refs/stash", now.Unlisted)
		if unlisted := (checkpoint.StashEntry{Commit: now.Unlisted, Message: "stash"}); !hasEntry(removed, unlisted) {
			removed = append(removed, unlisted)
		}
	}
	for _, entry := range slices.Backward(removed) {
		if hasEntry(now.Stash, entry) {
			continue
		}
		now.Stash = append(now.Stash, entry)
		if _, err := f.git("stash", "store", "--message", entry.Message, entry.Commit); err != nil {
			f.remains("The stash no longer has %q. To put it back: git stash store %s", entry.Message, short(entry.Commit))
		} else {
			f.restored("Restored: the stash entry %q, on top of the stash", entry.Message)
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

func (f refRestorer) restored(format string, args ...any) {
	f.report.Restored = append(f.report.Restored, f.withRepoName(fmt.Sprintf(format, args...)))
}

func (f refRestorer) remains(format string, args ...any) {
	f.report.Remains = append(f.report.Remains, f.withRepoName(fmt.Sprintf(format, args...)))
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
