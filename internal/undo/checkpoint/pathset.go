package checkpoint

import (
	"path/filepath"
	"strings"
)

// A pathSet is some paths, with all below them.
type pathSet struct {
	paths map[string]bool
	// above are the folders that lead to them.
	above map[string]bool
	// hasGit is set if one of them is a git folder, or lies in one.
	hasGit bool
}

func newPathSet(paths []string) *pathSet {
	s := &pathSet{paths: map[string]bool{}, above: map[string]bool{}}
	for _, path := range paths {
		s.paths[path] = true
		s.hasGit = s.hasGit || isInGitFolder(path)
		for dir := filepath.Dir(path); !s.above[dir]; dir = filepath.Dir(dir) {
			s.above[dir] = true
		}
	}
	return s
}

func isInGitFolder(path string) bool { return strings.Contains(path+separator, ".git"+separator) }

func (s *pathSet) holds(path string) bool {
	for ; !s.paths[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// touches reports whether a path is in the set, or leads to it.
func (s *pathSet) touches(path string) bool { return s.above[path] || s.holds(path) }
