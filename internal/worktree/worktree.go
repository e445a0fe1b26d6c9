// Package worktree gives a session or a subagent a git worktree. It creates that from a project's current
// files, commits the work in it to a branch, and merges such a branch into the project's files.
//
// [Tree.Open], [Tree.Save], [Tree.Finish] and [Merge] can each be repeated after a crash at any point.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// timeout is how long each operation may take.
const timeout = 5 * time.Minute

// A Tree describes a worktree, which need not exist. It is stored in a session's log or a subagent's handle.
// Its paths are absolute and contain no symbolic link.
type Tree struct {
	// Origin is the top of the work tree that it is a copy of, and Root its own top.
	Origin string `json:"origin"`
	Root   string `json:"root"`
	// Dir is the folder in it that matches the one in which it was asked for.
	Dir    string `json:"dir"`
	Branch string `json:"branch"`
	// Base is the commit that holds the origin's files. Every later commit is work of the worktree's.
	Base string `json:"base"`
	// Uncommitted is set if Base was created for this worktree, and is on none of the user's branches.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Filtered are the first of the origin's files whose changes Base lacks, since their filter could not run.
	Filtered []string `json:"filtered,omitempty"`
}

// Private reports whether a file must be kept out of commits. It takes the path
// that the file has, or would have, in the origin.
type Private func(path string) bool

// Top returns the top of the git project that holds dir.
func Top(dir string) (string, error) {
	dir = paths.Resolve(dir)
	top, found := git.Find(dir)
	// A repository in the home folder keeps the user's settings, and is no project's.
	if !found || top != dir && paths.Same(top, paths.Home("~")) {
		return "", fmt.Errorf("%s is not in a git project, so there can be no worktree", dir)
	}
	return top, nil
}

// Prepare records the files of the project that contains dir, for a worktree of this name below home. It
// leaves nothing behind but objects that git would garbage-collect.
func Prepare(ctx context.Context, dir, home, name string, private Private) (Tree, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	top, err := Top(dir)
	if err != nil {
		return Tree{}, err
	}
	repo, err := openRepo(ctx, top)
	if err != nil {
		return Tree{}, err
	}
	below, err := filepath.Rel(top, paths.Resolve(dir))
	if err != nil {
		return Tree{}, err
	}
	if ignores(ctx, repo, below) {
		return Tree{}, fmt.Errorf("git ignores %s, so a worktree would lack its files", dir)
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return Tree{}, err
	}
	folder, err := freeBranchFolder(ctx, repo)
	if err != nil {
		return Tree{}, err
	}
	root := filepath.Join(paths.Resolve(home), name)
	t := Tree{Origin: top, Root: root, Dir: filepath.Join(root, below), Branch: folder + "/" + name}
	files, err := t.snapshot(ctx, repo, repo, private)
	if err != nil {
		return Tree{}, err
	}
	t.Base, t.Uncommitted = files.head, files.differs
	t.Filtered = files.filtered[:min(len(files.filtered), maxListed)]
	if files.differs {
		t.Base, err = commit(ctx, repo, files.tree, baseSubject, files.head)
	}
	return t, err
}

// openRepo returns a repository that uses the user's own git, and checks every file for changes.
func openRepo(ctx context.Context, top string) (git.Repo, error) {
	repo, err := git.Open(ctx, top)
	repo = repo.With("core.ignoreStat", "false").With("core.trustctime", "true").With("core.checkStat", "default")
	return repo.WithLoginPath(), err
}

func ignores(ctx context.Context, repo git.Repo, folder string) bool {
	if folder == "." {
		return false
	}
	repo.Env = []string{"GIT_LITERAL_PATHSPECS=0"} // check-ignore refuses it, and takes no patterns anyway
	_, err := repo.Run(ctx, "check-ignore", "--quiet", "./"+filepath.ToSlash(folder))
	return err == nil
}

// registry is held while git's list of worktrees changes: git fails on an entry that
// another git has half written.
var registry sync.Mutex

// Open checks the branch out, unless that has been done. A new checkout also gets the ignored files that
// the origin's .worktreeinclude names, if mayCopy allows their paths in the origin.
func (t Tree) Open(ctx context.Context, mayCopy func(path string) bool) error {
	if !t.isWhole() {
		if err := t.checkOut(ctx, mayCopy); err != nil {
			return fmt.Errorf("make a worktree in %s: %w", t.Root, err)
		}
	}
	return os.MkdirAll(t.Dir, 0o755) // git keeps no empty folder
}

func (t Tree) checkOut(ctx context.Context, mayCopy func(path string) bool) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	origin, err := openRepo(ctx, t.Origin)
	if err != nil {
		return err
	}
	if err := t.clear(ctx, origin); err != nil {
		return err
	}
	if err := t.register(ctx, origin); err != nil {
		return err
	}
	repo, err := openRepo(ctx, t.Root)
	if err != nil {
		return err
	}
	// With 0, git writes files on every core. A user whose disk is slower that way has set a number.
	workers, err := repo.Run(ctx, "config", "--default=0", "checkout.workers")
	if err != nil {
		return err
	}
	repo = repo.With("checkout.workers", workers)
	if _, err := repo.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"); err != nil {
		return err
	}
	if err := t.copyIncluded(ctx, origin, mayCopy); err != nil {
		return err
	}
	return os.Remove(t.marker())
}

func (t Tree) register(ctx context.Context, origin git.Repo) error {
	tip, err := resolve(ctx, origin, t.ref())
	if err == nil && tip == "" {
		err = t.createBranch(ctx, origin)
	}
	if err != nil {
		return err
	}
	if err := t.recordBase(ctx, origin); err != nil {
		return err
	}
	if err := atomicfile.Write(t.Root+branchNote, []byte(t.Branch)); err != nil {
		return err
	}
	forgetDeletedBranches(ctx, origin)
	registry.Lock()
	defer registry.Unlock()
	// Without the lock, a git in a sandbox would find the folder missing, and prune the worktree.
	_, err = origin.Run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--lock", t.Root, t.Branch)
	return err
}

// marker is a file that exists while the folder is being filled or emptied. Without it, files that a crash
// left missing would look like deletions that belong to the work.
func (t Tree) marker() string { return t.Root + ".partial" }

func (t Tree) isWhole() bool { return !isMissing(t.Root) && isMissing(t.marker()) }

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, os.ErrNotExist)
}

// clear removes the folder, its notes and git's entry for it, and leaves the marker.
func (t Tree) clear(ctx context.Context, origin git.Repo) error {
	if err := atomicfile.Write(t.marker(), nil); err != nil {
		return err
	}
	if err := errors.Join(removeAll(t.Root), t.removeNotes()); err != nil {
		return err
	}
	registry.Lock()
	defer registry.Unlock()
	_, _ = origin.Run(ctx, "worktree", "remove", "--force", "--force", t.Root) // it fails if there is no entry
	return ctx.Err()
}
