package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
)

// A snapshot is the files of a work tree, stored as a git tree.
type snapshot struct {
	// head is the commit that is checked out, or empty before the first.
	head, tree string
	differs    bool
	// left are the changed paths that the tree lacks: private files, copies and other repositories.
	left []string
	// filtered are the files whose changes the tree lacks, since their filter could not run.
	filtered []string
	// links are the links that the tree lacks, since they stand for ignored folders.
	links []link
	// ignored are the paths that git ignores. A folder's ends in a slash.
	ignored []string
	// copies are the files that came from .worktreeinclude. The tree lacks them.
	copies copies
}

// snapshot works in an index of its own, so that the work tree's stays as it is.
func (t Tree) snapshot(ctx context.Context, origin, repo git.Repo, private Private) (s snapshot, err error) {
	scratch, err := t.makeScratch()
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(scratch)

	if s.head, err = resolve(ctx, repo, "HEAD"); err != nil {
		return s, err
	}
	before, err := treeOf(ctx, repo, s.head)
	if err != nil {
		return s, err
	}
	if s.copies, err = readCopies(repo.Dir); err != nil {
		return s, err
	}
	found, err := listChanges(ctx, repo, scratch, func(name string) bool { return s.copies.has(name) || private(filepath.Join(t.Origin, name)) })
	if err != nil {
		return s, err
	}
	s.left, s.ignored = found.left, found.ignored
	// Commits since the base may have added links, which only the index below finds.
	atBase := s.head != "" && (t.Base == "" || t.Base == s.head)
	if atBase && len(found.written) == 0 && len(found.removed) == 0 {
		s.tree = before
		return s, nil
	}

	staging := withIndex(repo, filepath.Join(scratch, "index"))
	if _, err := staging.Run(ctx, "read-tree", before); err != nil {
		return s, err
	}
	if s.filtered, err = stage(ctx, origin, staging, found); err != nil {
		return s, err
	}
	if s.links, err = unstageLinks(ctx, origin, staging, cmp.Or(t.Base, before), scratch); err != nil {
		return s, err
	}
	if err := s.copies.unstage(ctx, staging, cmp.Or(t.Base, before)); err != nil {
		return s, err
	}
	s.tree, err = staging.Run(ctx, "write-tree")
	s.differs = s.head == "" || s.tree != before
	return s, err
}

// makeScratch returns an empty folder. Leftovers of a crash, such as a lock file, would make git fail.
func (t Tree) makeScratch() (string, error) {
	scratch := t.Root + ".scratch"
	return scratch, cmp.Or(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700))
}

// treeOf returns a commit's tree, or the empty tree for no commit.
func treeOf(ctx context.Context, repo git.Repo, commit string) (string, error) {
	if commit == "" {
		return repo.Run(ctx, "mktree")
	}
	return resolve(ctx, repo, commit+"^{tree}")
}

// withIndex returns the repository with another index, which is all in one file.
func withIndex(repo git.Repo, file string) git.Repo {
	repo.Env = append(slices.Clip(repo.Env), "GIT_INDEX_FILE="+file)
	return repo.With("core.splitIndex", "false")
}

// stage puts the changes in the index. It returns the files whose filter could not run, which it leaves out.
func stage(ctx context.Context, origin, staging git.Repo, found changes) (filtered []string, err error) {
	byFilter, filtered, err := groupByFilter(ctx, origin, staging, found.written)
	if err != nil {
		return nil, err
	}
	if err := updateIndex(ctx, staging, found.removed, "--force-remove"); err != nil {
		return nil, err
	}
	failed, err := stageByFilter(ctx, staging, byFilter)
	return slices.Sorted(slices.Values(append(filtered, failed...))), err
}

// stageByFilter puts files in the index. It returns those whose filter could not run, which it leaves out.
func stageByFilter(ctx context.Context, staging git.Repo, byFilter map[string][]string) (filtered []string, err error) {
	for filter, names := range byFilter {
		repo := staging
		if filter != noFilter {
			repo = requireFilter(repo, filter)
		}
		err := updateIndex(ctx, repo, names, "--add", "--remove", "--replace")
		if err != nil && (filter == noFilter || ctx.Err() != nil) {
			return nil, err
		}
		if err != nil {
			filtered = append(filtered, names...)
		}
	}
	return filtered, nil
}

// updateIndex changes the index for all of these paths, or for none.
func updateIndex(ctx context.Context, repo git.Repo, names []string, options ...string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := repo.Feed(ctx, terminated(names), slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
	return err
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
	if git.SaysNo(err) {
		return "", nil
	}
	return id, err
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
