// Package paths resolves and compares file paths, and recognises build outputs.
//
// A runner imports it, so it must not import net/url; see the init of package runner.
package paths

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// From resolves path against dir, with a leading ~ as the user's home. On Windows it also takes
// Git Bash's paths. It does not clean the path: "link/.." is not "." to the system.
func From(dir, path string) string {
	path = ThisSystem.Native(Home(path))
	if filepath.IsAbs(path) {
		return path
	}
	return dir + string(filepath.Separator) + path
}

// Resolve follows every symbolic link in an absolute path. Unlike
// [filepath.EvalSymlinks] it also says where a file that does not exist would
// be made, even behind a dangling link.
func Resolve(path string) string {
	resolved, _ := Trace(path)
	return resolved
}

// LeadsThrough reports whether the way to an absolute path enters one of dirs, even if a link there leads out again.
// The dirs hold no symbolic link.
func LeadsThrough(dirs []string, path string) bool {
	resolved, links := Trace(path)
	_, enters := Containing(dirs, resolved)
	return enters || AnyWithin(dirs, links)
}

// AnyWithin reports whether one of the links lies in one of dirs.
func AnyWithin(dirs []string, links []Link) bool {
	return slices.ContainsFunc(links, func(link Link) bool {
		_, within := Containing(dirs, link.At)
		return within
	})
}

// A Link is a symbolic link, and the text that it holds.
type Link struct {
	At     string `json:"at"`
	Target string `json:"target"`
}

// Trace is [Resolve], and also returns the links that it has followed.
func Trace(path string) (resolved string, links []Link) {
	const maxLinks = 64 // the system gives up sooner
	split := func(path string) (top string, names []string) {
		volume := filepath.VolumeName(path)
		return volume + string(filepath.Separator), strings.Split(filepath.ToSlash(path[len(volume):]), "/")
	}
	at, names := split(path)
	for len(names) > 0 {
		next := filepath.Join(at, names[0])
		names = names[1:]
		target, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			at = next
			continue
		}
		links = append(links, Link{next, target})
		top, more := split(target)
		names = append(more, names...)
		if filepath.IsAbs(target) {
			at = top
		}
	}
	return at, links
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
	rest, found := strings.CutPrefix(path, dir)
	if found && filepath.IsAbs(dir) && rest != "" && rest[0] == filepath.Separator && filepath.IsLocal(rest[1:]) {
		return true // the usual case, which a search meets for each file
	}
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

// Outermost sorts paths, and leaves out those that lie within another.
func Outermost(all []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(all)) {
		if _, covered := Containing(kept, path); !covered {
			kept = append(kept, path)
		}
	}
	return kept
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

// FlatName returns a short file name that stands for a path, and starts with that path's own name.
func FlatName(path string) string {
	sum := fnv.New64a()
	sum.Write([]byte(path))
	name := filepath.Base(path)
	return fmt.Sprintf("%.40s-%016x", strings.TrimLeft(name, `./\`), sum.Sum64())
}
