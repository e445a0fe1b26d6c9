package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// includeFile names, at a project's top, the ignored files that each worktree gets a copy of.
const includeFile = ".worktreeinclude"

// copies are the files that a checkout got that way, by their names from its top.
type copies map[string]fingerprint

func (c copies) has(name string) bool { return c[name] != nothing }

func (c copies) isUnchanged(top, name string) bool {
	if !c.has(name) {
		return false
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return false
	}
	defer root.Close()
	now, err := fingerprintOf(root, name)
	return err == nil && now == c[name]
}

// unstage takes out of the index the copies that a command has committed since base.
func (c copies) unstage(ctx context.Context, staging git.Repo, base string) error {
	if len(c) == 0 {
		return nil
	}
	added, err := staging.Run(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=A", base, "--")
	if err != nil {
		return err
	}
	return updateIndex(ctx, staging, slices.DeleteFunc(git.Fields(added), func(name string) bool { return !c.has(name) }), "--force-remove")
}

// write does not use JSON, which cannot hold every name.
func (c copies) write(top string) error {
	var fields []string
	for name, held := range c {
		fields = append(fields, name, string(held))
	}
	return atomicfile.Write(top+copiesNote, []byte(terminated(fields)))
}

// readCopies returns none for a work tree that is not belay's.
func readCopies(top string) (copies, error) {
	c := copies{}
	if isMissing(top + branchNote) {
		return c, nil
	}
	data, err := os.ReadFile(top + copiesNote)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	fields := git.Fields(string(data))
	for i := 0; i+1 < len(fields); i += 2 {
		c[fields[i]] = fingerprint(fields[i+1])
	}
	return c, err
}

func (t Tree) copyIncluded(ctx context.Context, origin git.Repo, mayCopy func(path string) bool) error {
	names, err := t.listIncluded(ctx, origin)
	if err != nil || len(names) == 0 {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !mayCopy(filepath.Join(t.Origin, name)) })
	if err := t.checkIncludedSize(names); err != nil {
		return err
	}
	from, err := os.OpenRoot(t.Origin)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(t.Root)
	if err != nil {
		return err
	}
	defer to.Close()
	made := copies{}
	for _, name := range names {
		copied, err := t.copyFile(from, to, name)
		if copied && err == nil {
			made[name], err = fingerprintOf(to, name)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("copy %s, which %s names: %w", quote(name), includeFile, err)
		}
	}
	return made.write(t.Root)
}

// listIncluded returns the origin's files that match the include file, and that git ignores.
func (t Tree) listIncluded(ctx context.Context, origin git.Repo) ([]string, error) {
	file := filepath.Join(t.Origin, includeFile)
	data, err := paths.ReadRegular(file, 1<<20)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case plaintext.IsBinary(data):
		return nil, fmt.Errorf("%s is not text; save it as UTF-8", file)
	}
	scratch, err := t.makeScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	patterns := filepath.Join(scratch, "patterns") // git itself deals with CRLF and trailing spaces
	if err := os.WriteFile(patterns, plaintext.Decode(data), 0o600); err != nil {
		return nil, err
	}
	matching, err := origin.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+patterns)
	if err != nil || matching == "" {
		return nil, err
	}
	isRepository := func(name string) bool { return strings.HasSuffix(name, "/") }
	return origin.Ignored(ctx, slices.DeleteFunc(git.Fields(matching), isRepository))
}

func (t Tree) checkIncludedSize(names []string) error {
	var size int64
	for i, name := range names {
		if info, err := os.Lstat(filepath.Join(t.Origin, name)); err == nil {
			size += info.Size()
		}
		if i >= maxFiles || size > maxBytes {
			return fmt.Errorf("%s names more than %d files, or more than 1 GiB of them; name fewer, and have worktree.setup install dependencies",
				filepath.Join(t.Origin, includeFile), maxFiles)
		}
	}
	return nil
}

// copyFile passes over a file that has gone, and one whose place the branch has taken.
func (t Tree) copyFile(from, to *os.Root, name string) (copied bool, err error) {
	info, err := lstat(from, name)
	if info == nil {
		return false, err
	}
	if taken, _ := lstat(to, name); taken != nil || obstacleAbove(to, name) != "" {
		return false, nil
	}
	if err := to.MkdirAll(path.Dir(name), 0o777); err != nil {
		return false, err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := from.Readlink(name)
		if err != nil {
			return false, err
		}
		return true, to.Symlink(t.retarget(name, target), name)
	}
	if !info.Mode().IsRegular() {
		return false, nil
	}
	return true, copyContent(from, to, name, info.Mode().Perm())
}

// retarget returns the target for a link's copy. One within the origin moves to the worktree, and one
// outside it stays the same place.
func (t Tree) retarget(name, target string) string {
	place := filepath.Clean(target)
	if !filepath.IsAbs(target) {
		place = filepath.Join(t.Origin, path.Dir(name), target)
	}
	switch {
	case !paths.Within(t.Origin, place):
		return place
	case filepath.IsAbs(target):
		return filepath.Join(t.Root, paths.Short(t.Origin, place))
	}
	return target
}

// copyContent replaces the file of this name in to with the one in from, and gives it just these permissions.
func copyContent(from, to *os.Root, name string, perm fs.FileMode) error {
	return atomicfile.Replace(to, filepath.FromSlash(name), perm, func(out *os.File) error {
		in, err := from.Open(name)
		if err != nil {
			return err
		}
		defer in.Close()
		if _, err := io.Copy(out, in); err != nil {
			return err
		}
		_ = out.Chmod(perm) // for what the umask took; some file systems have no modes
		return nil
	})
}
