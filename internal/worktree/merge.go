package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// A merge has three parts. It plans what each path must hold (merge_plan.go). It has git write those
// files to a folder of its own (merge_stage.go). Only then does it change the user's (merge_apply.go).
//
// git's own merge will not do: it needs the index, refuses uncommitted changes, and runs merge drivers.

// ErrNoBranch is the error of a merge of a branch that the repository does not have.
var ErrNoBranch = errors.New("there is no branch")

// Merge merges a branch three ways into the files of the work tree that holds dir. It keeps uncommitted
// changes, and leaves the index, HEAD and the stash alone. With a [*ConflictError], it has changed no file.
// It needs nothing of belay's state folder.
func Merge(ctx context.Context, dir, branch string) (Merged, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dir = paths.Resolve(dir)
	top, found := git.Find(dir)
	if !found {
		return Merged{}, fmt.Errorf("%s is not in a git repository; run this in the project that is to get the work", dir)
	}
	repo, err := openRepo(ctx, top)
	if err != nil {
		return Merged{}, err
	}
	m, err := startMerge(ctx, repo, branch)
	if err != nil {
		return Merged{}, err
	}
	defer m.close()
	m.keptFolder = filepath.ToSlash(paths.Short(top, dir))
	forgetDeletedBranches(ctx, repo)
	return m.run(ctx)
}

// isMerged reports whether a merge of the branch would succeed, and find nothing to do. It is false in doubt.
func isMerged(ctx context.Context, repo git.Repo, branch string) bool {
	m, err := startMerge(ctx, repo, branch)
	if err != nil {
		return false
	}
	defer m.close()
	if m.readRecord().Pending != nil {
		return false
	}
	defer os.RemoveAll(m.scratch)
	p, err := m.plan(ctx)
	return err == nil && len(p.results)+len(p.conflicts)+len(p.submodules) == 0
}

// A merge is that of one branch into one work tree. It holds the work tree's lock.
type merge struct {
	repo git.Repo
	// files is the work tree.
	files       *os.Root
	branch, tip string
	// scratch is a folder in git's, for this branch's merges alone.
	scratch string
	// keptFolder is the one that the merge was started in. It stays even if it becomes empty.
	keptFolder string
	lock       *flock.Flock
}

func startMerge(ctx context.Context, repo git.Repo, branch string) (m *merge, err error) {
	m = &merge{repo: repo.With("core.safecrlf", "false"), branch: branch, scratch: mergeFile(repo, branch, scratchEnding)}
	if m.lock, err = lockMerges(ctx, repo); err != nil {
		return nil, err
	}
	if m.tip, err = tipOf(ctx, repo, branch); err == nil {
		m.files, err = os.OpenRoot(repo.Dir)
	}
	if err != nil {
		return nil, errors.Join(err, m.lock.Close())
	}
	return m, nil
}

func (m *merge) close() {
	_ = m.files.Close()
	_ = m.lock.Close()
}

// lockMerges waits for any other merge into the work tree. The lock is the system's, so it ends with its holder.
func lockMerges(ctx context.Context, repo git.Repo) (*flock.Flock, error) {
	file := filepath.Join(repo.Folder(), "belay-merging")
	if info, err := os.Lstat(file); err == nil && info.Mode()&fs.ModeType != 0 {
		return nil, fmt.Errorf("%s is not a regular file; remove it", file)
	}
	lock := flock.New(file)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s against other merges: %w", repo.Dir, err)
	}
	return lock, nil
}

// tipOf takes only a branch's name, and no expression such as "main~2".
func tipOf(ctx context.Context, repo git.Repo, branch string) (string, error) {
	branches, err := listRefs(ctx, repo, branchRefs)
	if err != nil {
		return "", err
	}
	if !slices.Contains(branches, branch) {
		return "", fmt.Errorf("%w %s in %s", ErrNoBranch, quote(branch), repo.Dir)
	}
	return repo.Run(ctx, "rev-parse", "--verify", branchRefs+branch+"^{commit}")
}

func (m *merge) run(ctx context.Context) (Merged, error) {
	merged := Merged{Branch: m.branch, Dir: m.repo.Dir}
	if cutOff := m.readRecord().Pending; cutOff != nil && m.canResume(cutOff.Steps) {
		if err := m.apply(*cutOff); err != nil {
			return merged, err
		}
		merged.add(cutOff.Steps)
	}
	p, steps, err := m.prepare(ctx)
	if err != nil {
		_ = os.RemoveAll(m.scratch) // or the next merge does
		return merged, err
	}
	if err := m.apply(pendingMerge{Tip: m.tip, Steps: steps}); err != nil {
		return merged, err
	}
	merged.add(steps)
	merged.Reapplied, merged.Submodules = p.reapplied(), p.submodules
	return merged, nil
}

// prepare does all that comes before the first write to the user's files.
func (m *merge) prepare(ctx context.Context) (*plan, []step, error) {
	if r := m.readRecord(); r.Pending != nil { // its files are about to go
		if err := m.writeRecord(mergeRecord{Merged: r.Merged}); err != nil {
			return nil, nil, err
		}
	}
	p, err := m.plan(ctx)
	if err != nil {
		return nil, nil, err
	}
	steps, err := p.stage(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(p.conflicts) == 0 {
		p.checkWritable(steps)
	}
	if len(p.conflicts) > 0 {
		return nil, nil, newConflictError(m.branch, p.conflicts)
	}
	return p, steps, ctx.Err()
}

// makeScratch returns the repository with an index and an object store in the scratch folder. So the
// user's uncommitted files, which may be secrets, do not stay among git's objects.
func (m *merge) makeScratch(ctx context.Context) (git.Repo, error) {
	common, err := m.repo.CommonFolder(ctx)
	if err != nil {
		return git.Repo{}, err
	}
	objects := filepath.Join(m.scratch, "objects")
	err = cmp.Or(
		os.RemoveAll(m.scratch),
		os.MkdirAll(filepath.Join(objects, "info"), 0o700),
		os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(common, "objects")+"\n"), 0o600),
	)
	repo := withIndex(m.repo, filepath.Join(m.scratch, "index")).With("core.sparseCheckout", "false")
	repo.Env = append(repo.Env, "GIT_OBJECT_DIRECTORY="+objects)
	return repo, err
}
