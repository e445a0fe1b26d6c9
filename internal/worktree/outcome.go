package worktree

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/git"
)

// maxListed is how many files a report names in each list.
const maxListed = 100

// An Outcome is where a subagent's work has ended up.
type Outcome struct {
	tree Tree
	// committed is set if the branch has commits above the base.
	committed bool
	changes   []git.Change
	// left are the files that only the folder has.
	left []string
	// links stood for ignored folders, and are not on the branch.
	links []link
	// cleanupErr says why the folder, which holds no work, could not be removed.
	cleanupErr error
}

// String is the report, for the model and the user alike.
func (o Outcome) String() string {
	var lines []string
	switch {
	case o.committed:
		lines = o.describeBranch()
	case len(o.left) == 0:
		lines = []string{"The subagent changed no file, so it leaves no worktree and no branch."}
	default:
		lines = []string{"The subagent's branch " + o.tree.Branch + " has no commit of its work."}
	}
	if len(o.tree.Filtered) > 0 {
		lines = append(lines, "It began without any uncommitted changes to these, since belay could not run their git filter:")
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
	return strings.Join(lines, "\n")
}

func (o Outcome) describeBranch() []string {
	branch, base := o.tree.Branch, o.tree.Base[:12]
	lines := []string{fmt.Sprintf("The subagent's work is on the branch %s, and not in the project's files. Files changed (%d):", branch, len(o.changes))}
	lines = append(lines, list(o.changes, func(c git.Change) string { return c.Code + " " + quote(c.Path) })...)
	lines = append(lines, fmt.Sprintf("To take it over, run at the top of the repository: git diff-tree -p --binary %s %s | git apply", base, branch))
	if o.tree.Uncommitted {
		return append(lines, "Do not merge the branch: its commit "+base+" holds the files that were uncommitted when it began.")
	}
	return append(lines, "Or merge the branch.")
}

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

// Whereabouts says where to look for the work, whatever becomes of the subagent.
func (t Tree) Whereabouts() string {
	return fmt.Sprintf("Its work, if any, goes on the branch %s, from the worktree %s.", t.Branch, t.Root)
}
