package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// Work describes what a session or a subagent has left in its worktree.
type Work struct {
	// Subject is the commit subject for what it has not committed itself.
	Subject string
	// Edited are the files that it has written with a file tool. They count as work, even if they look
	// like build output.
	Edited  []string
	Private Private
}

// Save puts the work on the branch, and keeps the folder. It refuses a folder in which a merge, a rebase
// or the like is under way, since its files may hold conflict markers.
func (t Tree) Save(ctx context.Context, work Work) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if operation, _ := (git.Repo{Dir: t.Root}).Underway(); operation != "" {
		return Outcome{tree: t}, fmt.Errorf("a %s is under way in %s; finish or abort it first", operation, t.Root)
	}
	origin, err := openRepo(ctx, t.Origin)
	if err != nil {
		return Outcome{tree: t}, err
	}
	o, err := t.putOnBranch(ctx, origin, work)
	if o.saved = true; err == nil {
		t.resetIndex(ctx, origin)
	}
	return o, err
}

// Finish puts the work on the branch. It then removes the folder, unless that holds work
// which the branch lacks, and the branch too if there is no work at all. After an error,
// nothing that holds work has been removed.
func (t Tree) Finish(ctx context.Context, work Work) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	origin, err := openRepo(ctx, t.Origin)
	if err != nil {
		return Outcome{tree: t}, err
	}
	return t.finish(ctx, origin, work)
}

// Discard is [Tree.Finish] for a worktree that will not be opened again. It also deletes the branch if the
// folder has gone, and the origin's files hold all of the work.
func (t Tree) Discard(ctx context.Context, work Work) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	origin, err := openRepo(ctx, t.Origin)
	if err != nil {
		return Outcome{tree: t}, err
	}
	o, err := t.finish(ctx, origin, work)
	if err != nil || len(o.changes) == 0 || !isMissing(t.Root) || !isMerged(ctx, origin, t.Branch) {
		return o, err
	}
	err = t.deleteBranch(ctx, origin, o.tip)
	o.discarded = err == nil
	return o, err
}

func (t Tree) finish(ctx context.Context, origin git.Repo, work Work) (Outcome, error) {
	o, err := t.putOnBranch(ctx, origin, work)
	switch {
	case err != nil:
	case len(o.left) > 0:
		t.resetIndex(ctx, origin)
	default:
		o.cleanupErr = t.remove(ctx, origin, o.tip)
	}
	return o, err
}

func (t Tree) putOnBranch(ctx context.Context, origin git.Repo, work Work) (o Outcome, err error) {
	o.tree = t
	if t.isWhole() {
		if o.left, o.links, err = t.commitFiles(ctx, origin, work); err != nil {
			return o, err
		}
	}
	if o.tip, err = resolve(ctx, origin, t.ref()); err != nil || !o.isCommitted() {
		return o, err
	}
	listed, err := origin.Run(ctx, "diff-tree", "-r", "-z", "--no-renames", "--name-status", t.Base, o.tip)
	if err != nil {
		return o, err
	}
	for pair := range slices.Chunk(git.Fields(listed), 2) {
		o.changes = append(o.changes, git.Change{Code: pair[0], Path: pair[1]})
	}
	return o, t.recordBase(ctx, origin) // an earlier release may have made the branch
}

// resetIndex makes `git status` true in a folder whose branch has moved. No work depends on it.
func (t Tree) resetIndex(ctx context.Context, origin git.Repo) {
	if !t.isWhole() {
		return
	}
	if repo, err := t.openOwn(ctx, origin); err == nil {
		if head, _ := repo.Run(ctx, "symbolic-ref", "--quiet", "HEAD"); head == t.ref() {
			_, _ = repo.Run(ctx, "read-tree", "--reset", "HEAD")
		}
	}
}

func (t Tree) remove(ctx context.Context, origin git.Repo, tip string) error {
	if err := t.clear(ctx, origin); err != nil {
		return err
	}
	if tip == t.Base {
		if err := t.deleteBranch(ctx, origin, tip); err != nil {
			return err
		}
	}
	return os.Remove(t.marker())
}

// commitFiles commits the folder's files. It returns the files and the links that did not get onto the branch.
func (t Tree) commitFiles(ctx context.Context, origin git.Repo, work Work) (left []string, links []link, err error) {
	repo, err := t.openOwn(ctx, origin)
	if err != nil {
		return nil, nil, err
	}
	files, err := t.snapshot(ctx, origin, repo, work.Private)
	if err != nil {
		return nil, nil, err
	}
	if err := t.advance(ctx, repo, files, work.Subject); err != nil {
		return nil, nil, err
	}
	listed, err := repo.Run(ctx, "ls-tree", "-r", "-z", files.tree)
	if err != nil {
		return nil, nil, err
	}
	var committed []string
	for _, entry := range git.Fields(listed) {
		about, name, _ := strings.Cut(entry, "\t")
		committed = append(committed, name)
		// For a submodule, the branch has only a commit's ID, and neither that commit nor any file.
		if strings.Contains(about, " commit ") && holdsFiles(filepath.Join(t.Root, name)) {
			left = append(left, name+"/")
		}
	}
	isCopy := func(name string) bool { return files.copies.isUnchanged(t.Root, name) }
	left = slices.Concat(left, files.left, files.filtered, results(t.Root, files.ignored, isCopy), t.uncommittedEdits(committed, work.Edited))
	left = slices.DeleteFunc(left, isCopy)
	slices.Sort(left)
	return slices.Compact(left), files.links, nil
}

func holdsFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) > 0 || os.IsPermission(err)
}

// openOwn opens the worktree's repository. It fails if a command has made the folder part of another
// repository, or of the origin's own work tree, since the commit would then go elsewhere.
func (t Tree) openOwn(ctx context.Context, origin git.Repo) (git.Repo, error) {
	repo, err := openRepo(ctx, t.Root)
	if err != nil {
		return repo, err
	}
	common, err := origin.CommonFolder(ctx)
	if err == nil && !paths.Same(repo.Folder(), filepath.Join(common, "worktrees", filepath.Base(t.Root))) {
		err = fmt.Errorf("it is no longer a worktree of %s", t.Origin)
	}
	return repo, err
}

// advance moves the branch to a commit of the files. If the worktree has switched to another branch, the
// earlier commits on this one stay in the history.
func (t Tree) advance(ctx context.Context, repo git.Repo, files snapshot, subject string) error {
	old, err := resolve(ctx, repo, t.ref())
	if err != nil {
		return err
	}
	abandoned := old
	if old != "" && files.head != "" {
		if _, err := repo.Run(ctx, "merge-base", "--is-ancestor", old, files.head); err == nil {
			abandoned = ""
		} else if !git.SaysNo(err) {
			return err
		}
	}
	if abandoned != "" && isAncestor(ctx, repo, files.head, old) {
		if saved, err := treeOf(ctx, repo, old); err != nil || saved == files.tree {
			return err // an earlier Save has made this commit
		}
	}
	tip := files.head
	if files.differs || abandoned != "" {
		if tip, err = commit(ctx, repo, files.tree, subject, files.head, abandoned); err != nil {
			return err
		}
	}
	_, err = repo.Run(ctx, "update-ref", t.ref(), tip, old)
	return err
}

// uncommittedEdits returns the edited files that are in the folder, and not committed.
func (t Tree) uncommittedEdits(committed, edited []string) (names []string) {
	slices.Sort(committed)
	for _, path := range edited {
		name, err := filepath.Rel(t.Root, paths.Resolve(path))
		if err != nil || !filepath.IsLocal(name) || isMissing(path) {
			continue
		}
		name = filepath.ToSlash(name)
		if _, found := slices.BinarySearch(committed, name); !found {
			names = append(names, name)
		}
	}
	return names
}
