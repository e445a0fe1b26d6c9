package worktree

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
)

// Merged is what a merge has done. Its paths start at Dir, the top of the work tree.
type Merged struct {
	Branch, Dir string
	// Changes are the files that were added (A), modified (M) or deleted (D).
	Changes []git.Change
	// Reapplied are those of them that had lost the changes of an earlier merge.
	Reapplied []string
	// Submodules are those that the branch changes. Only the index could take that, so they are left out.
	Submodules []string
}

func (m *Merged) add(steps []step) {
	for _, s := range steps {
		code := "M"
		if s.Before == nothing {
			code = "A"
		} else if s.After == nothing {
			code = "D"
		}
		m.Changes = append(m.Changes, git.Change{Code: code, Path: string(s.Name)})
	}
}

// String is the report, for the user and the model alike.
func (m Merged) String() string {
	lines := []string{fmt.Sprintf("The branch %s has nothing new for the files in %s.", quote(m.Branch), quote(m.Dir))}
	if len(m.Changes) > 0 {
		lines = []string{fmt.Sprintf("Merged %s into the files in %s. Nothing is staged or committed. Files changed (%d):", quote(m.Branch), quote(m.Dir), len(m.Changes))}
		lines = append(lines, list(m.Changes, describeChange)...)
	}
	if len(m.Reapplied) > 0 {
		lines = append(lines, "These had lost the changes of an earlier merge, and have them again:")
		lines = append(lines, list(m.Reapplied, quote)...)
	}
	if len(m.Submodules) > 0 {
		lines = append(lines, "The branch also changes these submodules, which are left as they are:")
		lines = append(lines, list(m.Submodules, quote)...)
	}
	return strings.Join(lines, "\n")
}

// A Conflict is a path that cannot be merged, and why.
type Conflict struct{ Path, Reason string }

// A ConflictError is the error of a merge that has changed no file, because of these paths.
type ConflictError struct {
	Branch    string
	Conflicts []Conflict
}

func newConflictError(branch string, reasons map[string]string) *ConflictError {
	e := &ConflictError{Branch: branch}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		e.Conflicts = append(e.Conflicts, Conflict{name, reasons[name]})
	}
	return e
}

func (e *ConflictError) Error() string {
	lines := []string{fmt.Sprintf("the branch %s was not merged, and no file has changed. Conflicts (%d):", quote(e.Branch), len(e.Conflicts))}
	for _, c := range e.Conflicts {
		lines = append(lines, quote(c.Path)+": "+c.Reason)
	}
	return strings.Join(append(lines, "Make these the same on both sides, or take back one side's change, and merge again."), "\n")
}
