package worktree

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/git"
)

// maxListed is how many files a report names in each list.
const maxListed = 100

// An Outcome is where a worktree's work has ended up.
type Outcome struct {
	tree Tree
	// tip is the branch's last commit, or empty if there is no branch.
	tip     string
	changes []git.Change
	// left are the files that only the folder has.
	left []string
	// links stood for ignored folders, and are not on the branch.
	links []link
	// saved is set if the folder was meant to stay, and discarded if the merged branch has been deleted.
	saved, discarded bool
	// cleanupErr says why the folder, which holds no work, could not be removed.
	cleanupErr error
}

func (o Outcome) isCommitted() bool { return o.tip != "" && o.tip != o.tree.Base }

// HasBranch reports whether there is a branch with work on it.
func (o Outcome) HasBranch() bool { return o.isCommitted() && !o.discarded }

// String is the report, for the model and the user alike.
func (o Outcome) String() string {
	var lines []string
	switch {
	case o.discarded:
		lines = []string{"The project's files hold all the work, so the worktree and its branch " + o.tree.Branch + " are removed."}
	case o.isCommitted():
		lines = o.describeBranch()
	case len(o.left) > 0:
		lines = []string{"The branch " + o.tree.Branch + " has no commit of the work."}
	case o.saved:
		lines = []string{"The work has changed no file."}
	default:
		lines = []string{"The work changed no file, so it leaves no worktree and no branch."}
	}
	return strings.Join(append(lines, o.remarks()...), "\n")
}

// Remarks is the part of the report that still holds after a merge: what the branch lacks, and why the
// folder stays. It is empty if there is nothing of the kind.
func (o Outcome) Remarks() string { return strings.Join(o.remarks(), "\n") }

func (o Outcome) remarks() (lines []string) {
	if len(o.tree.Filtered) > 0 {
		lines = append(lines, "The work began without any uncommitted changes to these, since belay could not run their git filter:")
		lines = append(lines, list(o.tree.Filtered, quote)...)
	}
	if len(o.links) > 0 {
		lines = append(lines, "These links stand for ignored folders, so the branch does not have them:")
		lines = append(lines, list(o.links, func(l link) string { return quote(l.name) + " -> " + quote(l.target) })...)
	}
	if len(o.left) > 0 {
		lines = append(lines, "The worktree stays in "+o.tree.Root+", since these were not committed. "+
			"They are ignored, private, repositories of their own, or under a git filter that belay could not run:")
		lines = append(lines, list(o.left, quote)...)
	}
	if o.cleanupErr != nil {
		lines = append(lines, fmt.Sprintf("Removing %s failed, and it can be deleted by hand: %v", o.tree.Root, o.cleanupErr))
	}
	return lines
}

// describeBranch gives the command before the files, whose names could look like one.
func (o Outcome) describeBranch() []string {
	branch, base := o.tree.Branch, o.tree.Base[:12]
	lines := []string{"The work is on the branch " + branch + ". To merge it into the project's files, run: belay sessions merge " + branch}
	if _, isBelay := Program(); !isBelay {
		lines = append(lines, fmt.Sprintf("If that program is not installed, run at the top of the repository: git diff-tree -p --binary %s %s | git apply", base, branch))
	}
	if o.tree.Uncommitted {
		lines = append(lines, "Do not merge the branch with git: its commit "+base+" holds the files that were uncommitted when the work began.")
	}
	lines = append(lines, fmt.Sprintf("Files changed (%d):", len(o.changes)))
	return append(lines, list(o.changes, describeChange)...)
}

func describeChange(c git.Change) string { return c.Code + " " + quote(c.Path) }

func list[T any](items []T, line func(T) string) (lines []string) {
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, line(item))
	}
	if len(items) > maxListed {
		lines = append(lines, fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return lines
}

// quote escapes a name, so that it cannot end its line or close a surrounding tag.
func quote(name string) string {
	if quoted := strings.ReplaceAll(strconv.Quote(name), "<", `\x3c`); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

// Whereabouts says where to look for the work, whatever becomes of the session that does it.
func (t Tree) Whereabouts() string {
	return fmt.Sprintf("Its work, if any, goes on the branch %s, from the worktree %s.", t.Branch, t.Root)
}
