package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// A mount can protect only a path that exists, and only where there are namespaces. The other protected
// paths are read before a command and after it.

// A snapshot has the files at and below some paths.
type snapshot map[string]savedFile

type savedFile struct {
	// Content is a link's target, or as much of a file as can be kept.
	Content []byte      `json:"content,omitempty"`
	Mode    fs.FileMode `json:"mode"`
	// Modified is set instead, for a file that is too large.
	Modified int64 `json:"modified,omitempty"`
}

func (f savedFile) equal(other savedFile) bool {
	return f.Mode == other.Mode && f.Modified == other.Modified && bytes.Equal(f.Content, other.Content)
}

func takeSnapshot(watched []string) snapshot {
	s := snapshot{}
	for _, path := range watched {
		if _, links := paths.Trace(path); len(links) > 0 { // what lies behind it may be the user's
			path = links[0].At
		}
		s.add(path)
	}
	return s
}

func (s snapshot) add(path string) {
	info, err := os.Lstat(path)
	switch {
	case err != nil, len(s) > maxProtected, strings.HasSuffix(path, ".sample"):
	case info.IsDir() && filepath.Base(path) == ".git":
		for _, name := range []string{"config", "config.worktree", "commondir", "hooks"} {
			s.add(filepath.Join(path, name))
		}
	case info.IsDir():
		entries, _ := os.ReadDir(path) // a folder that cannot be read counts as empty
		for _, entry := range entries {
			s.add(filepath.Join(path, entry.Name()))
		}
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path) // a link that has just been removed counts as empty
		s[path] = savedFile{Content: []byte(target), Mode: fs.ModeSymlink}
	default:
		file := savedFile{Mode: info.Mode()}
		if file.Content, err = paths.ReadRegular(path, 1<<20); err != nil {
			file.Modified = info.ModTime().UnixNano()
		}
		s[path] = file
	}
}

// with returns the snapshot with the changes that lie between two others.
func (s snapshot) with(from, to snapshot) snapshot {
	merged := snapshot{}
	maps.Copy(merged, s)
	for path := range from {
		if _, stays := to[path]; !stays {
			delete(merged, path)
		}
	}
	for path, file := range to {
		if was, existed := from[path]; !existed || !was.equal(file) {
			merged[path] = file
		}
	}
	return merged
}

// changes returns the files that differ in a later snapshot, in a way that needs consent.
// tips are from the time of the first.
func (s snapshot) changes(ctx context.Context, later snapshot, tips refTips) (changed []string) {
	all := maps.Clone(later)
	maps.Copy(all, s)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		before, existed := s[path]
		after, exists := later[path]
		if existed == exists && before.equal(after) {
			continue
		}
		isGitSettings := filepath.Base(path) == "config" && paths.HasEntry(filepath.Dir(path), "objects")
		if !existed && tips.isCheckedOut(ctx, path, after) {
			continue
		}
		if !isGitSettings || !exists || after.Modified != 0 || !after.Mode.IsRegular() || !differHarmlessly(ctx, before.Content, after.Content) {
			changed = append(changed, path)
		}
	}
	return changed
}

var (
	// harmlessSetting matches git's settings that record upstreams and authors, and those that git init writes.
	harmlessSetting = plaintext.LazyRegexp(`^(branch\..*\.(remote|pushremote|merge|rebase|description|vscode-merge-base)|user\.(name|email)|` +
		`core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)|` +
		`extensions\.(objectformat|refstorage)|lfs\.repositoryformatversion)$`)
	// A new repository may name its remotes too.
	remoteSetting = plaintext.LazyRegexp(`^remote\..*\.(url|fetch)$`)
)

// differHarmlessly compares two versions of a repository's settings.
func differHarmlessly(ctx context.Context, before, after []byte) bool {
	relevant := func(text []byte) ([]string, error) {
		listed, err := git.Repo{Dir: "/"}.Feed(ctx, string(text), "config", "--file", "-", "--no-includes", "--list", "-z")
		return slices.DeleteFunc(git.Fields(listed), func(entry string) bool {
			name, _, _ := strings.Cut(entry, "\n")
			return harmlessSetting().MatchString(name) || len(before) == 0 && remoteSetting().MatchString(name)
		}), err
	}
	was, errBefore := relevant(before)
	is, errAfter := relevant(after)
	return errBefore == nil && errAfter == nil && slices.Equal(was, is)
}

// restore puts back the files at these paths, and keeps what they hold now in the folder aside.
func (s snapshot) restore(changed []string, now snapshot, aside string) error {
	var errs []error
	for _, path := range changed {
		if s[path].Modified != 0 {
			return fmt.Errorf("%s is not a regular file of up to 1 MiB, so belay has no copy of it", path)
		}
	}
	for _, path := range changed { // first, since a link may stand where a folder was
		if file, exists := now[path]; exists {
			errs = append(errs, setAside(path, file, filepath.Join(aside, paths.FlatName(path))))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, path := range changed {
		if file, existed := s[path]; existed {
			errs = append(errs, file.writeTo(path))
		}
	}
	return errors.Join(errs...)
}

func setAside(path string, file savedFile, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil || os.Rename(path, to) == nil {
		return err
	}
	if err := file.writeTo(to); err != nil { // it is on another file system
		return err
	}
	return os.Remove(path)
}

func (f savedFile) writeTo(path string) error {
	if f.Modified != 0 {
		return fmt.Errorf("%s is not a regular file of up to 1 MiB, so belay has no copy of it", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if f.Mode&fs.ModeSymlink != 0 {
		return os.Symlink(string(f.Content), path)
	}
	return errors.Join(os.WriteFile(path, f.Content, f.Mode.Perm()), os.Chmod(path, f.Mode.Perm()))
}
