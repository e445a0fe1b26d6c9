package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A worktree starts without ignored files, so each one in it is the subagent's. It counts
// as a result unless a tool is known to make it again. Names such as "build", "dist" and
// "out" say too little for that: reports and data are put there too.
var (
	productFolders = strings.Fields(`node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox
		.gradle .next .nuxt .svelte-kit .turbo .parcel-cache .dart_tool .zig-cache CMakeFiles`)
	// productSigns are files that mark their folder as a cache or a virtualenv.
	productSigns   = []string{"CACHEDIR.TAG", "pyvenv.cfg"}
	productEndings = strings.Fields(`.pyc .pyo .o .class .tsbuildinfo .eslintcache .DS_Store`)
)

// results returns those of the ignored paths below root that hold a result.
func results(root string, ignored []string) (names []string) {
	for _, name := range ignored {
		path := filepath.Join(root, name)
		if !inProductFolder(root, path) && holdsResult(path) {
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
	if slices.Contains(productFolders, filepath.Base(dir)) || filepath.Ext(dir) == ".egg-info" {
		return true
	}
	return slices.ContainsFunc(productSigns, func(sign string) bool {
		_, err := os.Lstat(filepath.Join(dir, sign))
		return err == nil
	})
}

// holdsResult is also true of what cannot be read. Links and empty folders hold nothing.
func holdsResult(top string) (found bool) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.Type().IsRegular() && !slices.Contains(productEndings, filepath.Ext(path)):
			found = true
			return fs.SkipAll
		case entry.IsDir() && isProductFolder(path):
			return fs.SkipDir
		}
		return nil
	})
	return found
}
