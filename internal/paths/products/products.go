// Package products knows the files that a build or a package manager makes again, and that
// so need no keeping. It has only the names that say so wherever they are: reports and data
// are also put in folders such as "build" and "out".
package products

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	folders = strings.Fields(`node_modules bower_components .pnpm-store .next .nuxt .svelte-kit .angular .turbo .parcel-cache .vite
		__pycache__ site-packages .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox
		.gradle .dart_tool .zig-cache .stack-work dist-newstyle CMakeFiles`)
	endings = strings.Fields(".pyc .pyo .o .class .tsbuildinfo .eslintcache .DS_Store")
)

// CacheTag is the file by which a folder says that it can be made again; see bford.info/cachedir.
const CacheTag = "CACHEDIR.TAG"

// IsFolder goes by a folder's name.
func IsFolder(name string) bool {
	return slices.Contains(folders, name) || filepath.Ext(name) == ".egg-info"
}

// IsFile goes by a file's name.
func IsFile(name string) bool { return slices.Contains(endings, filepath.Ext(name)) }

// Holds reports whether a folder has a file of one of these names, such as [CacheTag].
func Holds(folder string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(folder, name))
		return err == nil
	})
}
