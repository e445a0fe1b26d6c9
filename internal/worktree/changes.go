package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/git"
)

// These limit the uncommitted files in one commit, since they stay in the user's repository.
const (
	maxFiles = 20_000
	maxBytes = 1 << 30
)

// changes are the paths in which a work tree differs from its commit.
type changes struct{ written, removed, left, ignored []string }

// listChanges may put a file in the folder scratch.
func listChanges(ctx context.Context, repo git.Repo, scratch string, private func(name string) bool) (c changes, err error) {
	if repo, err = revealHidden(ctx, repo, filepath.Join(scratch, "revealed")); err != nil {
		return c, err
	}
	out, err := repo.Run(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "--untracked-files=all", "--ignored=matching")
	if err != nil {
		return c, err
	}
	var size int64
	for _, entry := range git.Fields(out) {
		switch code, name := entry[:2], entry[3:]; {
		case code == "!!":
			c.ignored = append(c.ignored, name)
		case code == "D ", code[1] == 'D' && code[0] != 'U': // after the conflict "UD", the file is there
			c.removed = append(c.removed, name)
		case strings.HasSuffix(name, "/"), private(name): // git lists another repository as a folder
			c.left = append(c.left, name)
		default:
			c.written = append(c.written, name)
			if info, err := os.Lstat(filepath.Join(repo.Dir, name)); err == nil {
				size += info.Size()
			}
		}
		if len(c.written) > maxFiles || size > maxBytes {
			return c, fmt.Errorf("%s has more than %d uncommitted files, or more than 1 GiB of them; commit them, or have git ignore them", repo.Dir, maxFiles)
		}
	}
	return c, nil
}

// revealHidden returns a repository whose status also covers the files that are marked
// assume-unchanged or skip-worktree. It enters them anew in a copy of the index. That clears
// the marks, and also their sizes and times, which git has not kept current, so it compares contents.
func revealHidden(ctx context.Context, repo git.Repo, indexCopy string) (git.Repo, error) {
	listed, err := repo.Run(ctx, "ls-files", "-v", "--stage", "-z")
	if err != nil {
		return repo, err
	}
	sparse, err := repo.Run(ctx, "config", "--type=bool", "--default=false", "core.sparseCheckout")
	if err != nil {
		return repo, err
	}
	var hidden []string
	for _, line := range git.Fields(listed) {
		tag, entry := line[0], line[2:]
		_, name, _ := strings.Cut(entry, "\t")
		isSkipped := tag == 'S' || tag == 's'
		if isSkipped && sparse == "true" && isMissing(filepath.Join(repo.Dir, name)) {
			continue // a file that a sparse checkout leaves out has not been deleted
		}
		if isSkipped || tag == 'h' {
			hidden = append(hidden, entry)
		}
	}
	if len(hidden) == 0 {
		return repo, nil
	}
	if err := copyIndex(filepath.Join(repo.Folder(), "index"), indexCopy); err != nil {
		return repo, err
	}
	repo = withIndex(repo, indexCopy).With("index.sparse", "false")
	_, err = repo.Feed(ctx, terminated(hidden), "update-index", "-z", "--index-info")
	return repo, err
}

// copyIndex keeps the file's time, by which git knows the entries that are too new to trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
