// Package sandbox owns the confinement of commands: where they may write, and
// whether they may use TCP. Only Linux has one, in Landlock.
package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/paths"
)

// Support says what this system can enforce.
type Support struct{ Files, TCP bool }

// caches are where build tools write, relative to the home folder.
var caches = []string{
	".cache/go-build", ".cache/golangci-lint", ".cache/pip", ".cache/uv", ".cache/yarn", ".cache/pnpm", ".cache/ccache",
	".cache/sccache", ".cache/bazel", ".cache/zig", ".cache/deno", ".cache/typescript", ".npm/_cacache", ".npm/_logs",
	".cargo/registry", ".cargo/git", ".gradle/caches", ".m2/repository", "go/pkg/mod", "go/pkg/sumdb",
}

// Writable returns the folders that a confined command may write to: those
// given, the temporary folders and the build caches. A shared folder is left
// out if it holds the user's home or one of the guarded folders, since Landlock
// cannot make an exception below what it allows.
func Writable(given, guarded []string) []string {
	shared := []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "CARGO_TARGET_DIR", "CCACHE_DIR", "PIP_CACHE_DIR", "UV_CACHE_DIR"} {
		shared = append(shared, os.Getenv(name))
	}
	if home, err := os.UserHomeDir(); err == nil {
		guarded = append(slices.Clone(guarded), paths.Resolve(home))
		for _, cache := range caches {
			shared = append(shared, filepath.Join(home, cache))
		}
	}
	if dir, err := os.UserCacheDir(); err == nil {
		// Go refuses to build without its cache, and cannot make it from inside.
		goCache := filepath.Join(dir, "go-build")
		if os.MkdirAll(goCache, 0o700) == nil {
			shared = append(shared, goCache)
		}
	}
	return append(slices.DeleteFunc(shared, func(dir string) bool {
		return !filepath.IsAbs(dir) || slices.ContainsFunc(guarded, func(g string) bool { return paths.Within(paths.Resolve(dir), g) })
	}), given...)
}
