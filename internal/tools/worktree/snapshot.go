package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/git"
)

// Limits of the uncommitted files in one commit, since they stay in the user's repository.
const (
	maxFiles = 20_000
	maxBytes = 1 << 30
)

// A snapshot is the files of a work tree, stored as a git tree.
type snapshot struct {
	// head is the commit that is checked out, or empty before the first.
	head, tree string
	differs    bool
	// left are the changed paths that the tree lacks: private files and other repositories.
	left []string
}

// snapshot works in an index of its own, so that the work tree's stays as it is.
func (t Tree) snapshot(ctx context.Context, repo git.Repo, private Private) (s snapshot, err error) {
	if s.head, err = resolve(ctx, repo, "HEAD"); err != nil {
		return s, err
	}
	found, err := listChanges(ctx, repo, func(name string) bool { return private(filepath.Join(t.Origin, name)) })
	if err != nil {
		return s, err
	}
	s.left = found.left

	index := t.Root + ".index"
	_ = os.Remove(index + ".lock") // a crash may have left it
	defer os.Remove(index)
	repo.Env = []string{"GIT_INDEX_FILE=" + index}
	start, before := "--empty", ""
	if s.head != "" {
		start = s.head
		if before, err = resolve(ctx, repo, s.head+"^{tree}"); err != nil {
			return s, err
		}
	}
	if _, err := repo.Run(ctx, "read-tree", start); err != nil {
		return s, err
	}
	if _, err := repo.Feed(ctx, terminated(found.removed), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return s, err
	}
	if _, err := repo.Feed(ctx, terminated(found.written), "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return s, err
	}
	s.tree, err = repo.Run(ctx, "write-tree")
	s.differs = s.tree != before
	return s, err
}

// changes are the paths in which a work tree differs from its commit.
type changes struct{ written, removed, left []string }

func listChanges(ctx context.Context, repo git.Repo, private func(name string) bool) (c changes, err error) {
	out, err := repo.Run(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "--untracked-files=all")
	if err != nil {
		return c, err
	}
	var size int64
	for _, entry := range git.Fields(out) {
		switch code, name := entry[:2], entry[3:]; {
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

func terminated(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return strings.Join(names, "\x00") + "\x00"
}

// resolve returns the object that a name stands for, or nothing if there is none.
func resolve(ctx context.Context, repo git.Repo, name string) (string, error) {
	id, err := repo.Run(ctx, "rev-parse", "--quiet", "--verify", name)
	if saysNo(err) {
		return "", nil
	}
	return id, err
}

// saysNo tells git's answer to a question from its failure.
func saysNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// commit moves no branch, and skips the parents that are empty. Where git knows no
// user, the commit is belay's.
func commit(ctx context.Context, repo git.Repo, tree, message string, parents ...string) (string, error) {
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := repo.Run(ctx, "var", role+"_IDENT"); err != nil {
			repo.Env = append(repo.Env, role+"_NAME=belay", role+"_EMAIL=belay@localhost")
		}
	}
	args := []string{"commit-tree", "--no-gpg-sign"}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return repo.Feed(ctx, message+"\n", append(args, tree)...)
}
