package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Rewrite sets the content of the file at name, and syncs it. A missing file is created. An existing one
// keeps its mode, owner, group, ACL, extended attributes and hard links. Anything but a regular file is
// refused, including a symbolic link.
//
// The file is replaced atomically if a new file can have all of that. Otherwise it is written in place: an
// error such as a full disk still leaves the old content, but a crash in mid-write may leave a mix.
func Rewrite(root *os.Root, name string, content io.ReadSeeker) error {
	return rewrite(root, name, content, true)
}

// RewriteUnsynced is [Rewrite] for a caller that writes many files, and has both the old
// and the new content elsewhere.
func RewriteUnsynced(root *os.Root, name string, content io.ReadSeeker) error {
	return rewrite(root, name, content, false)
}

func rewrite(root *os.Root, name string, content io.ReadSeeker, sync bool) error {
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return replaceWith(root, name, 0o666, content, sync, func(*os.File) error { return nil })
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return &fs.PathError{Op: "rewrite", Path: name, Err: errNotRegular}
	}
	err = replaceKeepingAttributes(root, name, content, sync)
	if cannotReplace(err) {
		return writeInPlace(root, name, content)
	}
	return err
}

var (
	errNotRegular = errors.New("not a regular file")
	errWouldLose  = errors.New("a new file would lack the old one's links or attributes")
)

// cannotReplace reports whether err rules out a new file, but not a write to the old one.
func cannotReplace(err error) bool {
	return errors.Is(err, errWouldLose) ||
		errors.Is(err, fs.ErrPermission) || // the folder is not writable
		errors.Is(err, syscall.EROFS) || // the file is mounted in a read-only folder
		errors.Is(err, syscall.EBUSY) // the file is a mount point
}

// replaceWith calls finish on the new file once that has its content.
func replaceWith(root *os.Root, name string, perm fs.FileMode, content io.ReadSeeker, sync bool, finish func(*os.File) error) error {
	err := Replace(root, name, perm, func(out *os.File) error {
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(out, content); err != nil {
			return err
		}
		if err := finish(out); err != nil {
			return err
		}
		if !sync {
			return nil
		}
		return out.Sync()
	})
	if err == nil && sync {
		syncFolder(root, filepath.Dir(name))
	}
	return err
}

// syncFolder ignores errors, since not every system can sync a folder.
func syncFolder(root *os.Root, name string) {
	if folder, err := root.Open(name); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
