package worktree

import (
	"io/fs"
	"path/filepath"

	"github.com/belay/belay/internal/paths"
)

// results returns the ignored paths below root that hold something worth keeping. A worktree starts
// without ignored files but its copies, so each other one in it is a result of the work.
func results(root string, ignored []string, isCopy func(name string) bool) (names []string) {
	isResult := func(path string) bool {
		return !paths.IsBuildFile(path) && !isCopy(filepath.ToSlash(paths.Short(root, path)))
	}
	for _, name := range ignored {
		path := filepath.Join(root, name)
		if !inProductFolder(root, path) && holdsResult(path, isResult) {
			names = append(names, name)
		}
	}
	return names
}

func inProductFolder(root, path string) bool {
	for dir := filepath.Dir(path); len(dir) > len(root); dir = filepath.Dir(dir) {
		if isProductFolder(dir) {
			return true
		}
	}
	return false
}

func isProductFolder(dir string) bool {
	return paths.IsBuildFolder(filepath.Base(dir)) || paths.HasEntry(dir, paths.CacheTag, "pyvenv.cfg")
}

// holdsResult is also true of a path that cannot be read. Links and empty folders hold nothing.
func holdsResult(top string, isResult func(path string) bool) (found bool) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.Type().IsRegular() && isResult(path):
			found = true
			return fs.SkipAll
		case entry.IsDir() && isProductFolder(path):
			return fs.SkipDir
		}
		return nil
	})
	return found
}
