package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// A move is how some turns have moved a repository's HEAD or stash, as a pull, a commit, a
// switch or a pop does. An undo moves neither back. So it must leave the files that moved with
// them: their old contents would be a revert, which the next commit would take along.
type move struct {
	top      string
	from, to checkpoint.RefList
	// headMoves and stashMoves hold the orders of the checkpoints in which each moved.
	headMoves, stashMoves []int
	// committed holds the files that differ between the two commits.
	committed map[string]blobChange
	// pushed and popped hold the files of the entries that the stash has gained and lost.
	pushed, popped map[string]blobChange
	added          []checkpoint.StashEntry
	// folders are those above all these files.
	folders map[string]bool
	// revived are the files whose uncommitted content comes back.
	revived []string
}

// A blobChange has an empty name for a file that does not exist.
type blobChange struct{ from, to checkpoint.Name }

// readMove returns nil if the turns have moved nothing.
func (h *repoHistory) readMove(ctx context.Context) *move {
	m := &move{top: h.top, committed: map[string]blobChange{}, pushed: map[string]blobChange{}, popped: map[string]blobChange{}, folders: map[string]bool{}}
	for _, s := range h.refs {
		before, after := cmp.Or(s.before, new(checkpoint.RefList)), s.after
		if after == nil {
			continue
		}
		if before.Head != after.Head || before.Branch != after.Branch {
			if m.headMoves == nil {
				m.from = *before
			}
			m.to, m.headMoves = *after, append(m.headMoves, s.order)
		}
		if !slices.Equal(before.Stash, after.Stash) {
			m.stashMoves = append(m.stashMoves, s.order)
		}
	}
	if m.headMoves == nil && m.stashMoves == nil {
		return nil
	}
	if m.from.Head != m.to.Head {
		m.compare(ctx, m.committed, m.from.Head, m.to.Head)
	}
	added, removed := h.stashChanges()
	for _, entry := range added {
		m.readStash(ctx, m.pushed, entry.Commit)
	}
	for _, entry := range removed {
		m.readStash(ctx, m.popped, entry.Commit)
	}
	m.added = added
	return m
}

func (m *move) readStash(ctx context.Context, files map[string]blobChange, commit string) {
	m.compare(ctx, files, commit+"^1", commit)
	m.compare(ctx, files, "", commit+"^3") // its untracked files, if it has any
}

// compare adds the files that differ between two commits, of which either may be empty.
// If git fails, it adds none, and they go back like any others.
func (m *move) compare(ctx context.Context, files map[string]blobChange, from, to string) {
	repo := checkpoint.Git(m.top)
	var emptyTree string
	if from == "" || to == "" {
		emptyTree, _ = repo.Run(ctx, "hash-object", "-t", "tree", "--stdin")
	}
	out, _ := repo.Run(ctx, "diff-tree", "-r", "-z", "--no-renames", cmp.Or(from, emptyTree), cmp.Or(to, emptyTree), "--")
	for pair := range slices.Chunk(git.Fields(out), 2) {
		// ":MODE MODE BLOB BLOB STATUS", and then the path
		about, path := strings.Fields(pair[0]), filepath.Join(m.top, pair[len(pair)-1])
		if len(about) != 5 {
			continue
		}
		files[path] = blobChange{checkpoint.ParseName(about[2]), checkpoint.ParseName(about[3])}
		for dir := filepath.Dir(path); len(dir) > len(m.top) && !m.folders[dir]; dir = filepath.Dir(dir) {
			m.folders[dir] = true
		}
	}
}

func (m *move) holdsFile(path string) bool {
	_, isCommitted := m.committed[path]
	_, isPushed := m.pushed[path]
	_, isPopped := m.popped[path]
	return isCommitted || isPushed || isPopped
}

func (m *move) concerns(path string) bool { return m.holdsFile(path) || m.folders[path] }

// stays reports whether a step has moved with HEAD or the stash, or came before HEAD's move.
func (m *move) stays(path string, s step) bool {
	withStash := slices.Contains(m.stashMoves, s.order)
	if _, isCommitted := m.committed[path]; isCommitted {
		return withStash || s.order <= slices.Max(m.headMoves)
	}
	if !withStash {
		return false
	}
	if blobs, ok := m.pushed[path]; ok && s.before.isBlob(blobs.to) {
		return true
	}
	blobs, ok := m.popped[path]
	isMerged := s.after.Kind == checkpoint.File && s.before.Kind == checkpoint.File && !s.before.isBlob(blobs.from)
	return ok && (s.after.isBlob(blobs.to) || isMerged)
}

// rewind takes back only the steps after the last that stays.
func (m *move) rewind(r *restoration) (version, error) {
	path := r.file.Real
	if !m.holdsFile(path) { // a folder comes back with its files, and goes if it is empty
		if r.now.Kind == checkpoint.Absent && r.steps[0].before.Kind == checkpoint.Folder {
			return r.now, errMoved
		}
		return rewind(r.now, r.steps)
	}
	first := 0
	for i, s := range r.steps {
		if m.stays(path, s) {
			first = i + 1
		}
	}
	if first == 0 {
		return rewind(r.now, r.steps)
	}
	for _, blobs := range []blobChange{m.committed[path], m.pushed[path], m.popped[path]} {
		r.inGit = append(r.inGit, blobs.from, blobs.to)
	}
	target, why := rewind(r.now, r.steps[first:])
	if why != nil {
		return target, why
	}
	if original := r.steps[0].before; m.hasDestroyed(r, target) {
		m.revived = append(m.revived, path)
		return original, nil
	}
	if r.now.is(r.steps[0].before) && target.is(r.now) {
		return target, errAsBefore
	}
	return target, errMoved
}

// hasDestroyed reports whether git has dropped a file's uncommitted content, as `git reset --hard`
// does, and the file holds nothing now that git does not have.
func (m *move) hasDestroyed(r *restoration, now version) bool {
	original := r.steps[0].before
	blobs, isCommitted := m.committed[r.file.Real]
	if !isCommitted || !original.Kind.HasContent() || slices.ContainsFunc(r.inGit, original.isBlob) || !now.isBlob(blobs.to) {
		return false
	}
	return slices.ContainsFunc(r.steps, func(s step) bool { return slices.Contains(m.headMoves, s.order) || s.after.isBlob(blobs.from) })
}

// describe says what stays, and how to go back.
func (m *move) describe(all []*restoration) (lines []string) {
	var byHead, byStash int
	for _, r := range all {
		if !errors.Is(r.Left, errMoved) && !errors.Is(r.InPart, errMoved) || !m.holdsFile(r.file.Real) {
			continue
		}
		if _, isCommitted := m.committed[r.file.Real]; isCommitted {
			byHead++
		} else {
			byStash++
		}
	}
	if m.from.Head != m.to.Head || m.from.Branch != m.to.Branch {
		lines = append(lines, fmt.Sprintf("The turn moved git's HEAD from %s to %s. It stays there%s. To go back: %s",
			describeHead(m.from), describeHead(m.to), withFiles(byHead), m.wayBack()))
	}
	for _, path := range m.revived {
		lines = append(lines, relative(m.top, path)+" has your uncommitted text again, which lacks what that move changed in it.")
	}
	for _, entry := range m.added {
		lines = append(lines, fmt.Sprintf("The turn stashed %q, which stays in the stash. To go back: git stash apply %s", entry.Message, short(entry.Commit)))
	}
	if byStash > 0 && len(m.popped) > 0 {
		lines = append(lines, "The turn applied a stash entry to the files, and they stay so. To go back: git stash")
	}
	return lines
}

func withFiles(count int) string {
	switch count {
	case 0:
		return ""
	case 1:
		return ", with the file that moved along"
	}
	return fmt.Sprintf(", with the %d files that moved along", count)
}

func branchName(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

func describeHead(at checkpoint.RefList) string {
	if at.Branch == "" {
		return cmp.Or(short(at.Head), "no commit")
	}
	return fmt.Sprintf("%s (%s)", branchName(at.Branch), short(at.Head))
}

func (m *move) wayBack() string {
	var commands []string
	switch {
	case m.from.Head == "":
		return "git update-ref -d HEAD"
	case m.from.Branch == "":
		return "git switch --detach " + short(m.from.Head)
	case m.from.Branch != m.to.Branch:
		commands = append(commands, "git switch "+shellWord(branchName(m.from.Branch)))
	}
	if now := m.to.Named[m.from.Branch]; now != "" && now != m.from.Head {
		commands = append(commands, "git reset --keep "+short(m.from.Head))
	}
	return strings.Join(commands, " && ")
}
