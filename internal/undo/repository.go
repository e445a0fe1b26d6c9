package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// A repoHistory is what some turns have done in one repository's git folder.
type repoHistory struct {
	top string
	// name is how the user knows the repository: empty for the session's own.
	name    string
	folders []string
	objects []lostObjects
	refs    []refsTransition
	files   pathTransitions
	// otherRefs are the changes of each [otherCheckpoint].
	otherRefs []refsTransition
	// ranGit holds the log indexes of the commands that name git.
	ranGit []int

	// refsSinceDestroyed are the changes since the git folder was destroyed, including that one. refs
	// then has only those before.
	refsSinceDestroyed []refsTransition
	move               *gitMove
}

type lostObjects struct {
	change   checkpoint.Change
	contents *checkpoint.Reader
}

// A refsTransition is a change of a repository's refs. Either list is nil if git could not read it.
type refsTransition struct {
	before, after *checkpoint.RefList
	logIndex      int
	// isSure is false if someone else may have made it.
	isSure bool
}

func readRefsTransition(c checkpoint.Change, contents *checkpoint.Reader, order int) refsTransition {
	read := func(e checkpoint.Entry) *checkpoint.RefList {
		if list, err := contents.Refs(e); err == nil {
			return &list
		}
		return nil
	}
	return refsTransition{read(c.Before), read(c.After), order, c.SkipReason == ""}
}

// mergeFiles are those by which git knows that a merge, a cherry-pick or a revert is under way.
var mergeFiles = strings.Fields("MERGE_HEAD MERGE_MSG MERGE_MODE AUTO_MERGE SQUASH_MSG CHERRY_PICK_HEAD REVERT_HEAD")

func (h *repoHistory) add(c checkpoint.Change, s transition, contents *checkpoint.Reader, ranGit bool) {
	ranGit = ranGit || slices.Contains(mergeFiles, filepath.Base(string(c.Path)))
	if ranGit && !slices.Contains(h.ranGit, s.logIndex) {
		h.ranGit = append(h.ranGit, s.logIndex)
	}
	switch c.Before.Kind {
	case checkpoint.Objects:
		h.objects = append(h.objects, lostObjects{c, contents})
	case checkpoint.Refs:
		h.refs = append(h.refs, readRefsTransition(c, contents, s.logIndex))
	default:
		h.files[string(c.Path)] = append(h.files[string(c.Path)], s)
	}
}

// reposOf returns the repositories that are in these folders or hold one, the innermost first.
func (h *fileHistory) reposOf(folders []string) (repos []*repoHistory) {
	for _, top := range slices.Backward(slices.Sorted(maps.Keys(h.repos))) {
		repo := h.repos[top]
		if isRelated(top, folders) {
			repo.folders = folders
			if !paths.Within(top, folders[0]) {
				repo.name = paths.Short(folders[0], top)
			}
			repos = append(repos, repo)
		}
	}
	return repos
}

func isRelated(top string, folders []string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool { return paths.Within(dir, top) || paths.Within(top, dir) })
}

// withRepoName starts a line of the report with the repository's name, unless that is the session's
// own.
func (h *repoHistory) withRepoName(line string) string {
	if h.name == "" {
		return line
	}
	return "In " + h.name + ": " + line
}

// isNew reports whether the repository was made during the turns.
func (h *repoHistory) isNew() bool {
	transitions := h.files[filepath.Join(h.top, ".git")]
	return len(transitions) > 0 && transitions[0].before.Kind == checkpoint.Absent
}

// repairs returns the transitions of the files that the git folder needs to be whole again.
func (h *repoHistory) repairs(ctx context.Context) pathTransitions {
	h.findDestruction()
	if len(h.files) == 0 {
		return nil
	}
	_, indexErr := checkpoint.Git(h.top).Run(ctx, "ls-files", "--unmerged") // it reads the whole index
	isUnreadable := indexErr != nil && ctx.Err() == nil
	hasOwnRefs := h.isRebuiltSince(ctx) // old refs would hide its newer commits
	chosen := pathTransitions{}
	for path, transitions := range h.files {
		first := slices.IndexFunc(transitions, func(s transition) bool { return h.isDestroyed() && s.logIndex >= h.refsSinceDestroyed[0].logIndex })
		switch name := nameInGit(path); {
		case hasOwnRefs && (name == "HEAD" || name == "packed-refs" || name == "logs/refs/stash" || strings.HasPrefix(name, "ref")):
		case first >= 0:
			chosen[path] = transitions[first:]
		case h.isDeleted(path) && (isUnreadable && len(h.refs) == 0 || h.isNeeded(path)), isUnreadable && name == "index":
			chosen[path] = transitions
		}
		for i := 0; i < len(chosen[path]) && (h.isDestroyed() || isUnreadable); i++ {
			chosen[path][i].skipReason = "" // half a git folder is of no use to anyone, whoever may have done it
		}
	}
	return chosen
}

// isDestroyed reports whether the git folder was removed, damaged or made anew.
func (h *repoHistory) isDestroyed() bool { return len(h.refsSinceDestroyed) > 0 }

// isRebuiltSince reports whether someone has made or restored a git folder that the turns left unreadable.
func (h *repoHistory) isRebuiltSince(ctx context.Context) bool {
	if !h.isDestroyed() || h.refsSinceDestroyed[len(h.refsSinceDestroyed)-1].after != nil {
		return false
	}
	found, err := checkpoint.ListRefs(ctx, h.top)
	return err == nil && len(found.Named) > 0
}

// findDestruction splits the changes of the refs where the git folder was destroyed.
func (h *repoHistory) findDestruction() {
	i := slices.IndexFunc(h.refs, func(s refsTransition) bool {
		// An overlay file system too gives a folder a new birth time, at the first write.
		isRemade := s.after != nil && s.before != nil && s.isSure && s.after.Made != s.before.Made && len(h.objects) > 0
		return isRemade || s.before != nil && s.after == nil
	})
	if i >= 0 {
		h.refs, h.refsSinceDestroyed = h.refs[:i], h.refs[i:]
	}
}

// userFiles returns the transitions of the files in the git folder that are restored with the
// project's, such as hooks. Most of the others are git's own, and would no longer fit the rest.
func (h *repoHistory) userFiles(repairs pathTransitions) pathTransitions {
	chosen := pathTransitions{}
	for path, transitions := range h.files {
		name := nameInGit(path)
		isUsers := name == "hooks" || strings.HasPrefix(name, "hooks/") || name == "info/exclude"
		// Left behind, MERGE_HEAD would make the next commit a merge that has none of the other side.
		goesWithHead := slices.Contains(mergeFiles, filepath.Base(path)) || name == "config"
		if repairs[path] == nil && !h.isNew() && (isUsers || goesWithHead && !h.move.movesHead()) {
			chosen[path] = transitions
		}
	}
	return chosen
}

// isGitInternal reports whether a file in a git folder means too little to the user for a line in a report.
func isGitInternal(path string) bool {
	name := nameInGit(path)
	return strings.HasPrefix(name, "logs/") || slices.Contains(mergeFiles, name) && !strings.HasSuffix(name, "_HEAD")
}

func nameInGit(path string) string {
	_, name, _ := strings.Cut(filepath.ToSlash(path), ".git/")
	return name
}

// restoreObjects removes nothing, and fails only on a full disk.
func (h *repoHistory) restoreObjects(report *Report) error {
	total := 0
	var failed error
	for _, lost := range h.objects {
		if folder := string(lost.change.Path); paths.Resolve(folder) != folder {
			continue // a link stands in its place
		}
		count, err := lost.contents.RestoreObjects(lost.change)
		if isDiskFull(err) {
			return systemCause(err)
		}
		total, failed = total+count, cmp.Or(failed, err)
	}
	if failed != nil {
		report.Remains = append(report.Remains, h.withRepoName(fmt.Sprintf("Not all of git's objects could be put back: %v", systemCause(failed))))
	} else if total > 0 && !slices.ContainsFunc(h.refs, func(s refsTransition) bool { return s.after == nil }) {
		report.Restored = append(report.Restored, h.withRepoName("Restored: git's objects"))
	}
	return nil
}

// isNeeded reports whether a deleted file must be restored even if git can still read its folder.
func (h *repoHistory) isNeeded(path string) bool {
	name := nameInGit(path)
	if strings.HasPrefix(name, "modules/") { // all of a submodule's git folder
		for dir := path; filepath.Base(dir) != ".git" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if h.isDeleted(filepath.Join(dir, "HEAD")) {
				return true
			}
		}
	}
	return name == "config" || name == "index" || strings.HasPrefix(name, "logs/") && name != "logs/refs/stash"
}

func (h *repoHistory) isDeleted(path string) bool {
	transitions := h.files[path]
	return len(transitions) > 0 && transitions[0].before.Kind != checkpoint.Absent && transitions[len(transitions)-1].after.Kind == checkpoint.Absent
}

// finish restores refs and the index. It is called once the files are restored.
func (h *repoHistory) finish(ctx context.Context, all []*restoration, c *copies, report *Report) {
	fixer := refRestorer{repoHistory: h, ctx: ctx, report: report}
	if h.isNew() {
		report.Remains = append(report.Remains, fmt.Sprintf("A git repository was made in %s during the turn. It stays, with the files that it has committed.", cmp.Or(h.name, "this folder")))
		return
	}
	if h.isDestroyed() {
		fixer.checkRebuilt()
	}
	fixer.restoreRefs(h.move.hasApplied(all))
	fixer.restoreIndex(c)
	if h.move.movesHead() { // or `git reset --keep` would take a file that was written anew for changed
		if repo, err := git.Open(ctx, h.top); err == nil {
			_, _ = repo.Run(ctx, "update-index", "-q", "--refresh") // it fails for files that do differ
		}
	}
	if h.move != nil && (len(h.refs) > 0 || leftFiles(all, h.move.committed) != nil) {
		for _, line := range h.move.describe(all, h.unfinishedOperation()) {
			report.Remains = append(report.Remains, h.withRepoName(line))
		}
	}
}

// unfinishedOperation returns the git command that the turns have begun and that still waits to be finished, or "".
func (h *repoHistory) unfinishedOperation() string {
	operation, file := checkpoint.Git(h.top).Underway()
	transitions := h.files[paths.Resolve(file)]
	if operation == "bisect" || len(transitions) == 0 || transitions[0].before.Kind != checkpoint.Absent { // a bisect has no --abort
		return ""
	}
	return operation
}
