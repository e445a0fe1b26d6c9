package worktree

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/git"
)

const (
	branchRefs = "refs/heads/"
	// baseRefs has a ref for each of belay's branches, under the branch's name. It names [Tree.Base].
	baseRefs = "refs/belay/base/"
	// usualBranchFolder holds the branches of worktrees, unless the user has a branch of that name.
	usualBranchFolder = "belay"
)

// These are the subjects of a commit that holds the origin's uncommitted files.
const (
	baseSubject    = "Record the uncommitted files that a worktree started from"
	oldBaseSubject = "Record the uncommitted files that a subagent started from"
)

func (t Tree) ref() string { return branchRefs + t.Branch }

// IsGone reports whether neither the folder nor the branch exists.
func (t Tree) IsGone(ctx context.Context) (bool, error) {
	if !isMissing(t.Root) {
		return false, nil
	}
	origin, err := openRepo(ctx, t.Origin)
	if err != nil {
		return false, err
	}
	tip, err := resolve(ctx, origin, t.ref())
	return tip == "", err
}

// BranchFolder returns the folder below refs/heads that holds the branch of the worktree at root.
// It starts no process.
func BranchFolder(root string) string {
	branch, err := os.ReadFile(root + branchNote)
	if err != nil {
		return usualBranchFolder // an earlier release has made the worktree
	}
	return path.Dir(string(branch))
}

// freeBranchFolder returns a name that no branch has, since git cannot keep both "belay" and "belay/x".
func freeBranchFolder(ctx context.Context, repo git.Repo) (string, error) {
	branches, err := listRefs(ctx, repo, branchRefs)
	folder := usualBranchFolder
	isTaken := func(branch string) bool { return strings.EqualFold(branch, folder) } // some file systems ignore case
	for n := 2; slices.ContainsFunc(branches, isTaken); n++ {
		folder = usualBranchFolder + "-" + strconv.Itoa(n)
	}
	return folder, err
}

// listRefs returns the names of the refs below prefix, without that.
func listRefs(ctx context.Context, repo git.Repo, prefix string) (names []string, err error) {
	listed, err := repo.Run(ctx, "for-each-ref", "--format=%(refname)", prefix)
	for line := range strings.Lines(listed) {
		names = append(names, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), prefix))
	}
	return names, err
}

func (t Tree) createBranch(ctx context.Context, origin git.Repo) error {
	base, err := resolve(ctx, origin, t.Base+"^{commit}")
	if err != nil {
		return err
	}
	if base == "" {
		return fmt.Errorf("%s has neither the branch %s nor the commit %s, from which that started", t.Origin, t.Branch, t.Base)
	}
	_, err = origin.Run(ctx, "update-ref", t.ref(), t.Base, "")
	return err
}

// recordBase must come after the branch is made, or [forgetDeletedBranches] could remove the ref.
func (t Tree) recordBase(ctx context.Context, origin git.Repo) error {
	_, err := origin.Run(ctx, "update-ref", baseRefs+t.Branch, t.Base)
	return err
}

// deleteBranch fails if the branch has moved from tip, or if the user has it checked out.
func (t Tree) deleteBranch(ctx context.Context, origin git.Repo, tip string) error {
	registry.Lock()
	folder, err := origin.Run(ctx, "for-each-ref", "--format=%(worktreepath)", t.ref())
	registry.Unlock()
	if err != nil {
		return err
	}
	if folder != "" {
		return fmt.Errorf("the branch %s stays, since it is checked out in %s", t.Branch, folder)
	}
	if _, err := origin.Run(ctx, "update-ref", "-d", t.ref(), tip); err != nil {
		return err
	}
	forgetDeletedBranches(ctx, origin)
	return nil
}

// forgetDeletedBranches removes the bases and the merge records of branches that are gone. It ignores
// errors: a sandbox may forbid it, and the next call tries again.
func forgetDeletedBranches(ctx context.Context, repo git.Repo) {
	// These are listed before the branches, so that a branch which is being made keeps them.
	bases, _ := listRefs(ctx, repo, baseRefs)
	files := listMergeFiles(repo)
	branches, err := listRefs(ctx, repo, branchRefs)
	if err != nil {
		return
	}
	var deletions strings.Builder
	for _, branch := range bases {
		if !slices.Contains(branches, branch) {
			deletions.WriteString("delete " + baseRefs + branch + "\n")
		}
	}
	if deletions.Len() > 0 {
		_, _ = repo.Feed(ctx, deletions.String(), "update-ref", "--no-deref", "--stdin")
	}
	removeMergeFiles(repo, files, branches)
}

// findBase returns the commit after which a branch's work begins, for a merge into repo's files.
func findBase(ctx context.Context, repo git.Repo, branch, tip string) (string, error) {
	head, err := resolve(ctx, repo, "HEAD")
	if err != nil {
		return "", err
	}
	var shared string
	if head != "" {
		if shared, err = repo.Run(ctx, "merge-base", head, tip); err != nil && !git.SaysNo(err) {
			return "", err
		}
	}
	base, err := resolve(ctx, repo, baseRefs+branch)
	if err != nil {
		return "", err
	}
	if base == "" || shared != "" && !isAncestor(ctx, repo, base, tip) {
		// The branch is of an earlier release, or has been renamed or rebased.
		if base, err = findBaseCommit(ctx, repo, shared, tip); err != nil {
			return "", err
		}
	}
	switch {
	case base == "" && shared == "":
		return "", fmt.Errorf("the branch %s shares no history with %s", quote(branch), repo.Dir)
	case base == "", shared != "" && isAncestor(ctx, repo, base, shared): // git has merged one into the other since
		return shared, nil
	}
	return base, nil
}

// findBaseCommit returns the newest commit of uncommitted files between shared, which may be empty, and tip.
func findBaseCommit(ctx context.Context, repo git.Repo, shared, tip string) (string, error) {
	args := []string{"rev-list", "--max-count=1", "--topo-order", "--fixed-strings", "--grep=" + baseSubject, "--grep=" + oldBaseSubject, tip}
	if shared != "" {
		args = append(args, "^"+shared)
	}
	return repo.Run(ctx, append(args, "--")...)
}

// isAncestor is also false if git lacks one of the commits.
func isAncestor(ctx context.Context, repo git.Repo, older, newer string) bool {
	_, err := repo.Run(ctx, "merge-base", "--is-ancestor", "--end-of-options", older, newer)
	return err == nil
}
