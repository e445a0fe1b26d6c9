package undo

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// A gitMove is how some turns have moved a repository's HEAD or stash, as a pull, a commit, a switch
// or a pop does. An undo moves neither back. So it must leave the files that moved with them: their
// old contents would be a revert, which the next commit would include.
type gitMove struct {
	top      string
	from, to checkpoint.RefList
	// onlyBySession is set if only the session's commands have moved HEAD from there to where it is now.
	onlyBySession bool
	// headMoves and stashMoves hold the log indexes of the checkpoints in which each moved.
	headMoves, stashMoves []int
	// committed holds the files that differ between the two commits.
	committed map[string]blobChange
	// pushed and popped hold the files of the entries that the stash has gained and lost.
	pushed, popped map[string]blobChange
	added          []checkpoint.StashEntry
	// folders are those above all these files.
	folders map[string]bool
	// recovered are the files whose uncommitted content the undo brings back.
	recovered []string
}

// A blobChange has an empty hash for a file that does not exist.
type blobChange struct{ from, to checkpoint.Hash }

// readGitMove returns nil if the turns have moved nothing.
func (h *repoHistory) readGitMove(ctx context.Context) *gitMove {
	m := &gitMove{top: h.top, committed: map[string]blobChange{}, pushed: map[string]blobChange{}, popped: map[string]blobChange{}, folders: map[string]bool{}}
	m.onlyBySession = true
	transitions := slices.Concat(h.refs, h.otherRefs)
	slices.SortFunc(transitions, func(a, b refsTransition) int { return a.logIndex - b.logIndex })
	for _, s := range transitions {
		before, after := cmp.Or(s.before, new(checkpoint.RefList)), s.after
		if after == nil || s.before == nil && !h.isNew() {
			continue
		}
		if !isSameHead(*before, *after) {
			if m.headMoves == nil {
				m.from, m.to = *before, *before
			}
			m.onlyBySession = m.onlyBySession && s.isSure && isSameHead(m.to, *before)
			m.to, m.headMoves = *after, append(m.headMoves, s.logIndex)
		}
		if !slices.Equal(before.Stash, after.Stash) {
			m.stashMoves = append(m.stashMoves, s.logIndex)
		}
	}
	if m.headMoves == nil && m.stashMoves == nil {
		return nil
	}
	if now, err := checkpoint.ListRefs(ctx, h.top); err == nil && m.headMoves != nil {
		m.onlyBySession, m.to = m.onlyBySession && isSameHead(m.to, now), now
	}
	if m.from.Head != m.to.Head {
		m.compare(ctx, m.committed, m.from.Head, m.to.Head)
	}
	added, removed := h.stashChanges()
	for _, entry := range added {
		m.readStash(ctx, m.pushed, entry.Commit)
	}
	for _, entry := range removed {
		hasExpired := slices.ContainsFunc(h.refs, func(s refsTransition) bool { return s.after != nil && s.after.Unlisted == entry.Commit })
		if !hasExpired {
			m.readStash(ctx, m.popped, entry.Commit)
		}
	}
	m.added = added
	return m
}

func isSameHead(a, b checkpoint.RefList) bool { return a.Head == b.Head && a.Branch == b.Branch }

// movesHead reports whether HEAD has moved. m may be nil.
func (m *gitMove) movesHead() bool { return m != nil && !isSameHead(m.from, m.to) }

func (m *gitMove) readStash(ctx context.Context, files map[string]blobChange, commit string) {
	m.compare(ctx, files, commit+"^1", commit)
	m.compare(ctx, files, "", commit+"^3") // its untracked files, if it has any
}

// compare adds the files that differ between two commits, of which either may be empty.
// If git fails, it adds none, and they go back like any others.
func (m *gitMove) compare(ctx context.Context, files map[string]blobChange, from, to string) {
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
		files[path] = blobChange{checkpoint.ParseHash(about[2]), checkpoint.ParseHash(about[3])}
		for dir := filepath.Dir(path); len(dir) > len(m.top) && !m.folders[dir]; dir = filepath.Dir(dir) {
			m.folders[dir] = true
		}
	}
}

func (m *gitMove) includesFile(path string) bool {
	_, isCommitted := m.committed[path]
	_, isPushed := m.pushed[path]
	_, isPopped := m.popped[path]
	return isCommitted || isPushed || isPopped
}

func (m *gitMove) concerns(path string) bool { return m.includesFile(path) || m.folders[path] }

// stays reports whether a transition has moved with HEAD or the stash, or came before HEAD's move.
func (m *gitMove) stays(path string, s transition) bool {
	withStash := slices.Contains(m.stashMoves, s.logIndex)
	if _, isCommitted := m.committed[path]; isCommitted {
		return withStash || s.logIndex <= slices.Max(m.headMoves)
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

// rewind reverts only the transitions after the last one that stays.
func (m *gitMove) rewind(r *restoration) (version, error) {
	path := r.file.Real
	if !m.includesFile(path) { // a folder comes back with its files, and goes if it is empty
		if r.now.Kind == checkpoint.Absent && r.transitions[0].before.Kind == checkpoint.Folder {
			return r.now, errMoved
		}
		return rewind(r.now, r.transitions)
	}
	first := 0
	for i, s := range r.transitions {
		if m.stays(path, s) {
			first = i + 1
		}
	}
	if first == 0 {
		return rewind(r.now, r.transitions)
	}
	for _, blobs := range []blobChange{m.committed[path], m.pushed[path], m.popped[path]} {
		r.inGit = append(r.inGit, blobs.from, blobs.to)
	}
	target, why := rewind(r.now, r.transitions[first:])
	if why != nil {
		return target, why
	}
	if original := r.transitions[0].before; m.hasDestroyed(r, target) {
		m.recovered = append(m.recovered, path)
		return original, nil
	}
	if r.now.is(r.transitions[0].before) && target.is(r.now) {
		return target, errAsBefore
	}
	return target, errMoved
}

// hasDestroyed reports whether git has dropped a file's uncommitted content, as `git reset --hard`
// does, and the file holds nothing now that git does not have.
func (m *gitMove) hasDestroyed(r *restoration, now version) bool {
	original := r.transitions[0].before
	blobs, isCommitted := m.committed[r.file.Real]
	if !isCommitted || !original.Kind.HasContent() || slices.ContainsFunc(r.inGit, original.isBlob) || !now.isBlob(blobs.to) {
		return false
	}
	return slices.ContainsFunc(r.transitions, func(s transition) bool { return slices.Contains(m.headMoves, s.logIndex) || s.after.isBlob(blobs.from) })
}
