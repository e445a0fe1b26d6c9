package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/belay/belay/internal/paths"
)

// Replace replaces name with a new file, which fill writes. fill may be called again with another file.
//
// Where the system allows it, the file has no name until it is complete, so a kill leaves no part of it.
// Elsewhere, a later Replace in that folder removes the leftovers.
func Replace(root *os.Root, name string, perm fs.FileMode, fill func(*os.File) error) error {
	draft := draftFor(name)
	err := writeUnnamed(root, draft, perm, fill)
	if errors.Is(err, errNeedsName) {
		err = writeNamed(root, draft, perm, fill)
	}
	if err != nil {
		return err
	}
	return rename(root, draft, name)
}

// ReplaceWithLink replaces name with a symbolic link.
func ReplaceWithLink(root *os.Root, name, target string) error {
	draft := draftFor(name)
	if err := root.Symlink(target, draft); err != nil {
		return err
	}
	return rename(root, draft, name)
}

var errNeedsName = errors.New("a file without a name cannot be made here")

var draftName = regexp.MustCompile(`^\.belay-[A-Z2-7]{10}$`)

func draftFor(name string) string {
	return filepath.Join(filepath.Dir(name), ".belay-"+rand.Text()[:10])
}

func writeNamed(root *os.Root, draft string, perm fs.FileMode, fill func(*os.File) error) error {
	removeAbandoned(root, filepath.Dir(draft))
	out, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(out), out.Close()); err != nil {
		_ = root.Remove(draft) // or a later write does
	}
	return err
}

func rename(root *os.Root, draft, name string) error {
	err := waitForReaders(paths.ThisSystem, func() error { return root.Rename(draft, name) })
	if err != nil {
		_ = root.Remove(draft) // the first error is the one to tell
	}
	return err
}

// abandonedAfter is the age at which a draft is removed. A younger one may be another belay's, in
// progress.
const abandonedAfter = 10 * time.Minute

// removeAbandoned ignores errors, since the write does not depend on it.
func removeAbandoned(root *os.Root, folder string) {
	entries, _ := fs.ReadDir(root.FS(), filepath.ToSlash(folder))
	for _, entry := range entries {
		if entry.IsDir() || !draftName.MatchString(entry.Name()) {
			continue
		}
		name := filepath.Join(folder, entry.Name())
		if info, err := root.Lstat(name); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = root.Remove(name)
		}
	}
}
