// Package paths resolves and compares file paths, and recognises build outputs.
//
// A runner imports it, so it must not import net/url; see the init of package runner.
package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Home expands a leading ~ as a shell would.
func Home(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return home + path[1:]
	}
	return path
}

// From resolves path against dir, with a leading ~ as the user's home. It does not clean the path:
// "link/.." is not "." to the system.
func From(dir, path string) string {
	path = Home(path)
	if filepath.IsAbs(path) {
		return path
	}
	return dir + string(filepath.Separator) + path
}

// Resolve follows every symbolic link in an absolute path. Unlike
// [filepath.EvalSymlinks] it also says where a file that does not exist would
// be made, even behind a dangling link.
func Resolve(path string) string { return resolve(path, func(string) {}) }

// LeadsThrough reports whether the way to an absolute path enters one of dirs, even if a link there leads out again.
// The dirs hold no symbolic link.
func LeadsThrough(dirs []string, path string) (enters bool) {
	resolve(path, func(step string) {
		_, inside := Containing(dirs, step)
		enters = enters || inside
	})
	return enters
}

// resolve calls visit with each folder, link and file on the way.
func resolve(path string, visit func(step string)) string {
	const maxLinks = 64 // the system gives up sooner
	split := func(path string) (top string, names []string) {
		volume := filepath.VolumeName(path)
		return volume + string(filepath.Separator), strings.Split(filepath.ToSlash(path[len(volume):]), "/")
	}
	at, names := split(path)
	for links := 0; len(names) > 0; {
		next := filepath.Join(at, names[0])
		names = names[1:]
		visit(next)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			at = next
			continue
		}
		links++
		top, more := split(target)
		names = append(more, names...)
		if filepath.IsAbs(target) {
			at = top
		}
	}
	return at
}

// Same reports whether two paths lead to one file or folder that exists.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// IsGone reports whether there is no folder at dir. It is false for one that merely cannot be accessed.
func IsGone(dir string) bool {
	info, err := os.Stat(dir)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.IsDir()
}

// Within reports whether path is dir or below it, by their names alone.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Short returns path relative to dir if it is within that, and otherwise unchanged.
func Short(dir, path string) string {
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// Containing returns the first of dirs that path is within.
func Containing(dirs []string, path string) (string, bool) {
	for _, dir := range dirs {
		if Within(dir, path) {
			return dir, true
		}
	}
	return "", false
}

// Exists reports whether there is anything at path, even a dangling link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// NearestFolder returns dir, or the first folder above it that exists.
func NearestFolder(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			break
		}
	}
	return dir
}

// ReadRegular reads a file of up to limit bytes, which is whole MiB. It refuses a pipe, which would
// block for ever, and a device, which may never end.
func ReadRegular(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a regular file of up to %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}
