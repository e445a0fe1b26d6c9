package lsp

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// maxFiles bounds a project's size, since it is scanned at each edit.
const maxFiles = 200_000

var errTooManyFiles = fmt.Errorf("its project has more than %d files", maxFiles)

// manifests are the extensions of files that say how a project is built.
var manifests = []string{".json", ".toml", ".mod", ".sum", ".work", ".lock"}

// A snapshot is the state of a project's files at one moment. It includes those that git ignores, as
// generated code often is.
type snapshot struct {
	files map[string]stamp
	// packages are the folders that package managers install into.
	packages map[string]stamp
}

type stamp struct{ size, modified int64 }

func note(stamps map[string]stamp, path string) {
	if info, err := os.Stat(path); err == nil {
		stamps[path] = stamp{info.Size(), info.ModTime().UnixNano()}
	}
}

func scan(ctx context.Context, spec Spec) (snapshot, error) {
	s, seen := snapshot{files: map[string]stamp{}, packages: map[string]stamp{}}, 0
	err := filepath.WalkDir(spec.Root, func(path string, entry fs.DirEntry, err error) error {
		seen++
		switch {
		case seen > maxFiles:
			return errTooManyFiles
		case err != nil || path == spec.Root: // one unreadable folder must not end the diagnostics
		case entry.IsDir() && s.skips(path):
			return fs.SkipDir
		case entry.IsDir():
		case spec.Handles(path) || slices.Contains(spec.Markers, entry.Name()) || slices.Contains(manifests, filepath.Ext(path)):
			note(s.files, path)
		}
		return ctx.Err()
	})
	return s, err
}

// skips reports whether a folder holds none of the project's own source. It records one that holds
// packages.
func (s snapshot) skips(dir string) bool {
	name := filepath.Base(dir)
	switch {
	case name == "node_modules":
		note(s.packages, dir)
	case paths.HasEntry(dir, "pyvenv.cfg"):
		note(s.packages, filepath.Join(dir, "Lib", "site-packages"))
		versions, _ := os.ReadDir(filepath.Join(dir, "lib")) // Windows has none
		for _, version := range versions {
			note(s.packages, filepath.Join(dir, "lib", version.Name(), "site-packages"))
		}
	default:
		return strings.HasPrefix(name, ".") || paths.HasEntry(dir, paths.CacheTag)
	}
	return true
}

func (s snapshot) since(old snapshot) (events []fileEvent) {
	for path, now := range s.files {
		if was, existed := old.files[path]; !existed {
			events = append(events, fileEvent{fileURI(path), created})
		} else if was != now {
			events = append(events, fileEvent{fileURI(path), changed})
		}
	}
	for path := range old.files {
		if _, exists := s.files[path]; !exists {
			events = append(events, fileEvent{fileURI(path), deleted})
		}
	}
	return events
}
