package paths

import (
	"path/filepath"
	"slices"
	"strings"
)

// These name what a build or a package manager can recreate, and so need not be kept. "build" and "out"
// are not among them: people also put reports and data there.
var (
	buildFolders = strings.Fields(`node_modules bower_components .pnpm-store .next .nuxt .svelte-kit .angular .turbo .parcel-cache .vite
		__pycache__ site-packages .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox
		.gradle .dart_tool .zig-cache .stack-work dist-newstyle CMakeFiles`)
	buildEndings = strings.Fields(".pyc .pyo .o .class .tsbuildinfo .eslintcache .DS_Store")
)

// CacheTag is the file that marks a folder as a cache; see bford.info/cachedir.
const CacheTag = "CACHEDIR.TAG"

// IsBuildFolder reports whether a folder of this name holds only a build's output.
func IsBuildFolder(name string) bool {
	return slices.Contains(buildFolders, name) || filepath.Ext(name) == ".egg-info"
}

// IsBuildFile reports whether a file of this name is a build's output.
func IsBuildFile(name string) bool { return slices.Contains(buildEndings, filepath.Ext(name)) }

// HasEntry reports whether a folder has a file of one of these names, such as [CacheTag].
func HasEntry(folder string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return Exists(filepath.Join(folder, name)) })
}
