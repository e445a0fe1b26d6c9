package confine

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/paths"
)

// caches are where build tools write, relative to the home folder.
var caches = []string{
	".cache/go-build", ".cache/golangci-lint", ".cache/pip", ".cache/uv", ".cache/yarn", ".cache/pnpm", ".cache/ccache",
	".cache/sccache", ".cache/bazel", ".cache/zig", ".cache/deno", ".cache/typescript", ".local/share/pnpm/store", ".bun/install/cache",
	".npm/_cacache", ".npm/_logs",
	".cargo/registry", ".cargo/git", ".gradle/caches", ".m2/repository", "go/pkg/mod", "go/pkg/sumdb",
}

// Writable returns the folders that a confined command may write to: those
// given, the temporary folders and the build caches. A shared folder is left
// out if it holds the user's home or one of the guarded folders.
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

// installCaches are the caches that a package manager cannot create from inside the sandbox, by the
// project file that shows it is used.
var installCaches = map[string][]string{
	"go.mod":         {"go/pkg/mod", "go/pkg/sumdb"},
	"package.json":   {".npm/_cacache", ".npm/_logs"},
	"pyproject.toml": {".cache/uv", ".cache/pip"},
	"Cargo.toml":     {".cargo/registry", ".cargo/git"},
	"pom.xml":        {".m2/repository"},
}

// MakeCaches makes the caches that installing this project's packages needs.
func MakeCaches(project string) {
	home, err := os.UserHomeDir()
	if err != nil {
		return
	}
	for manifest, dirs := range installCaches {
		if _, err := os.Stat(filepath.Join(project, manifest)); err != nil {
			continue
		}
		for _, dir := range dirs {
			_ = os.MkdirAll(filepath.Join(home, dir), 0o755) // the package manager reports a cache that is missing
		}
	}
}
