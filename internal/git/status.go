package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// A Status is the state of a work tree.
type Status struct {
	// Branch is git's own line, as in "main...origin/main [ahead 1]".
	Branch string
	// Underway names an operation that has not been finished, such as "rebase".
	Underway string
	Changes  []Change
}

// A Change is a path from the top, and the two letters that `git status --short` gives it.
type Change struct{ Code, Path string }

// Status leaves the index as it is, and does not look into submodules.
func (r Repo) Status(ctx context.Context) (Status, error) {
	out, err := r.Run(ctx, "status", "--porcelain", "--branch", "-z", "--no-renames", "--ignore-submodules=dirty", "--untracked-files=normal")
	if err != nil {
		return Status{}, err // out may be truncated within an entry
	}
	var status Status
	status.Underway, _ = r.Underway()
	for _, entry := range Fields(out) {
		if code, rest := entry[:2], entry[3:]; code == "##" {
			status.Branch = rest
		} else {
			status.Changes = append(status.Changes, Change{code, rest})
		}
	}
	return status, nil
}

// largeIndex is the size of an index with about a thousand files.
const largeIndex = 96 << 10

// IsLarge reports whether the repository tracks so many files that [Repo.Status] takes a noticeable time.
// It starts no process.
func (r Repo) IsLarge() bool {
	info, err := os.Stat(filepath.Join(r.Folder(), "index"))
	return err == nil && info.Size() > largeIndex
}

// Branch returns the branch that is checked out. It starts no process, and is empty if HEAD is detached
// or kept in a reftable.
func (r Repo) Branch() string {
	head, _ := paths.ReadRegular(filepath.Join(r.Folder(), "HEAD"), 1<<20) // then there is no branch
	branch, found := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
	if !found || branch == ".invalid" {
		return ""
	}
	return branch
}

// Underway names an operation that has not been finished, and the file by which git knows that.
// Both are empty if there is none.
func (r Repo) Underway() (operation, file string) {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisect"},
	} {
		file = filepath.Join(r.Folder(), sign[0])
		if _, err := os.Stat(file); err == nil {
			return sign[1], file
		}
	}
	return "", ""
}
