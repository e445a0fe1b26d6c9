package undo

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// maxNamed is how many files a command in a report may name.
const maxNamed = 10

// leftFiles returns those of these files that an undo has left alone because HEAD or the stash has
// moved.
func leftFiles(all []*restoration, among map[string]blobChange) (left []string) {
	for _, r := range all {
		if _, ok := among[r.file.Real]; ok && errors.Is(cmp.Or(r.Left, r.Partial), errMoved) {
			left = append(left, r.file.Real)
		}
	}
	return left
}

// appliedFiles returns the files that an undo has left, and that a stash entry has changed.
func (m *gitMove) appliedFiles(all []*restoration) []string {
	withStash := slices.DeleteFunc(slices.Clone(all), func(r *restoration) bool {
		return !slices.ContainsFunc(r.transitions, func(s transition) bool { return slices.Contains(m.stashMoves, s.logIndex) })
	})
	return leftFiles(withStash, m.popped)
}

// hasApplied reports whether a stash entry is in the files now. m may be nil.
func (m *gitMove) hasApplied(all []*restoration) bool {
	return m != nil && m.appliedFiles(all) != nil
}

// describe says what stays, and how to go back. underway is the git command that waits to be finished, if any.
func (m *gitMove) describe(all []*restoration, underway string) (lines []string) {
	if m.movesHead() {
		stay := "HEAD stays there"
		if n := len(leftFiles(all, m.committed)); n > 0 {
			stay = fmt.Sprintf("HEAD stays there, and so do the files that moved with it (%d)", n)
		}
		lines = append(lines, fmt.Sprintf("git's HEAD has moved from %s to %s. %s.", describeHead(m.from), describeHead(m.to), stay))
		for _, path := range m.recovered {
			lines = append(lines, "Your uncommitted version of "+paths.Short(m.top, path)+" is back. It is based on the old HEAD.")
		}
		lines = append(lines, m.revertAdvice(all, underway)...)
	}
	for _, entry := range m.added {
		lines = append(lines, fmt.Sprintf("The stash has a new entry, %q, which stays. To go back: git stash apply --index %s", entry.Message, short(entry.Commit)))
	}
	if applied := m.appliedFiles(all); applied != nil {
		command := "git stash push --include-untracked"
		if len(applied) <= maxNamed {
			command += " -- " + m.pathArgs(applied)
		}
		lines = append(lines, "A stash entry was applied to the files, which stay so. To go back: "+command)
	}
	return lines
}

// pathArgs returns files as arguments for a git command, which work from any folder of the
// repository.
func (m *gitMove) pathArgs(files []string) string {
	var words []string
	for _, path := range files {
		words = append(words, shellWord(":/"+filepath.ToSlash(paths.Short(m.top, path))))
	}
	return strings.Join(words, " ")
}

func branchName(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

func describeHead(at checkpoint.RefList) string {
	if at.Branch == "" {
		return cmp.Or(short(at.Head), "no commit")
	}
	return fmt.Sprintf("%s (%s)", branchName(at.Branch), short(at.Head))
}

// classifyFiles returns the files that were as the old HEAD has them and have moved along, and
// reports whether the new HEAD has taken in uncommitted work.
func (m *gitMove) classifyFiles(all []*restoration) (along []string, tookWork bool) {
	originals := map[string]version{}
	for _, r := range all {
		originals[r.file.Real] = r.transitions[0].before
	}
	for path, blobs := range m.committed {
		original, hasChanged := originals[path]
		if !hasChanged {
			original, _ = onDisk(path) // then it counts as missing
		}
		switch wasClean := original.isBlob(blobs.from); {
		case wasClean && hasChanged:
			along = append(along, path)
		case !wasClean && !slices.Contains(m.recovered, path):
			tookWork = true
		}
	}
	slices.Sort(along)
	return along, tookWork
}

// revertAdvice tells the user how to move HEAD back. It names no command that would drop a commit or
// a change of the user's.
func (m *gitMove) revertAdvice(all []*restoration, underway string) (lines []string) {
	old := short(m.from.Head)
	switch {
	case underway != "":
		return []string{fmt.Sprintf("A %s is under way. To go back: git %[1]s --abort", underway)}
	case old == "":
		return nil
	case !m.onlyBySession:
		return []string{"Someone else may have moved it too. To see what has come since: git log " + old + "..HEAD"}
	}
	along, tookWork := m.classifyFiles(all)
	if tookWork {
		lines = append(lines, "The new HEAD holds changes that were uncommitted before the turn.")
	}
	var commands []string
	switchTo := "git switch "
	if m.recovered != nil {
		switchTo += "--merge "
	}
	switch {
	case m.from.Branch == "":
		commands = append(commands, switchTo+"--detach "+old)
	case m.from.Branch != m.to.Branch:
		commands = append(commands, switchTo+shellWord(branchName(m.from.Branch)))
	}
	if now := m.to.Named[m.from.Branch]; now != "" && now != m.from.Head {
		commands = append(commands, m.reset(along)...)
	}
	if commands == nil { // its branch was removed, and is back
		return lines
	}
	return append(lines, "To go back: "+strings.Join(commands, " && "))
}

// reset returns the commands that move the branch back. They leave the files with uncommitted work
// alone, which `git reset --keep` would refuse or drop.
func (m *gitMove) reset(along []string) []string {
	old := short(m.from.Head)
	if len(along) == len(m.committed) {
		return []string{"git reset --keep " + old}
	}
	along = slices.DeleteFunc(along, func(path string) bool { return m.committed[path].from == "" })
	if len(along) == 0 || len(along) > maxNamed {
		return []string{"git reset " + old}
	}
	return []string{"git reset " + old, "git restore -- " + m.pathArgs(along)}
}
