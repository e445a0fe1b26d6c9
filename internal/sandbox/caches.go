package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/sandbox/namespace"
)

// A cache is a folder outside the project that tools write to. Commands get one of the project's own in
// its place, so that nothing they write reaches the user's other projects.
type cache struct {
	path string
	// copied is set if it starts with the user's content. Otherwise it starts empty.
	copied bool
}

var (
	// emptyCaches hold more than caches, such as keys or init scripts, so a command sees only the listed parts.
	emptyCaches = strings.Fields(".cache .config .local/share .local/state .cargo .gradle .m2 .dotnet .pki")
	// copiedCaches hold what is slow to fetch or to build again.
	copiedCaches = strings.Fields(`.cache/go-build .cache/golangci-lint go/pkg/mod go/pkg/sumdb go/bin
		.cache/pip .cache/uv .local/share/uv .cache/pypoetry .cache/pre-commit .local/share/virtualenv .local/share/virtualenvs
		.npm .cache/node .cache/node-gyp .cache/yarn .yarn/berry .cache/pnpm .local/share/pnpm .bun/install/cache .cache/deno .cache/typescript
		.cache/ms-playwright .cache/puppeteer .cache/Cypress .cache/huggingface/hub .cache/torch
		.cargo/registry .cargo/git .cache/ccache .cache/sccache .cache/bazel .cache/zig
		.gradle/caches .gradle/wrapper .gradle/jdks .m2/repository .m2/wrapper .cache/coursier .ivy2/cache .nuget/packages .pub-cache
		.local/share/direnv`)

	// Without mounts, variables move these caches. The stores are moved only where a command could fill
	// them again from the network.
	movedCaches = strings.Fields(".cache .cache/go-build .cache/pip .cache/uv .cache/pre-commit .cache/ccache .npm .gradle")
	movedStores = strings.Fields("go/pkg/mod go .cargo")
)

// planCaches lists the caches that the command gets.
func (b *builder) planCaches() {
	b.result.store = filepath.Join(storesIn(b.session.opts.State), paths.FlatName(b.projectOfCaches()))
	var all []cache
	for _, usual := range emptyCaches {
		all = append(all, cache{path: inHomeOn(b.system, usual)})
	}
	for _, usual := range copiedCaches {
		all = append(all, cache{path: inHomeOn(b.system, usual), copied: true})
	}
	all = append(all, cache{path: os.Getenv("CARGO_TARGET_DIR"), copied: true})
	for _, c := range all {
		if !filepath.IsAbs(c.path) {
			continue
		}
		var links []paths.Link
		c.path, links = paths.Trace(c.path)
		if b.mayReplace(c, links) {
			b.result.Links = append(b.result.Links, links...)
			b.addCache(c)
		}
	}
	if !b.ReadOnly && !b.support.Namespaces {
		b.moveCaches()
	}
}

// projectOfCaches is the user's project, also for a subagent in a worktree.
func (b *builder) projectOfCaches() string {
	if len(b.Policy.ParentRoots) > 0 {
		return Top(b.Policy.ParentRoots[0])
	}
	return b.tops[0]
}

func (b *builder) mayReplace(c cache, links []paths.Link) bool {
	planted := paths.AnyWithin(b.changeable, links)
	return !planted && !b.isWritable(c.path) && !holdsHome(c.path) && !slices.Contains(sharedTemp, c.path) && !b.deniesReading(c.path)
}

func (b *builder) addCache(c cache) {
	c.copied = c.copied && paths.Exists(c.path)
	inEmptyOne := slices.ContainsFunc(b.result.caches, func(other cache) bool { return !other.copied && paths.Within(other.path, c.path) })
	switch {
	case b.ReadOnly || !b.support.Namespaces:
		if c.copied {
			b.result.Shown = append(b.result.Shown, c.path)
		}
	case b.showsAllOf(c.path) && paths.Exists(c.path):
		b.result.caches = append(b.result.caches, cache{path: c.path, copied: true})
	case c.copied || !inEmptyOne:
		b.result.caches = append(b.result.caches, c)
	}
}

// moveCaches has the tools use empty folders of the project's own.
func (b *builder) moveCaches() {
	moved, own := movedCaches, filepath.Join(b.result.store, "moved")
	if b.result.Network != confine.NoNetwork {
		moved = slices.Concat(moved, movedStores)
		b.result.variables = append(b.result.variables, "MAVEN_ARGS="+os.Getenv("MAVEN_ARGS")+" -Dmaven.repo.local="+filepath.Join(own, ".m2"))
	}
	for _, usual := range moved {
		if !b.isWritable(paths.Resolve(inHomeOn(b.system, usual))) {
			b.result.variables = append(b.result.variables, variableFor(usual)+"="+filepath.Join(own, usual))
		}
	}
	if b.system == paths.MacOS {
		b.moveLibraryCaches(own)
	}
	_ = os.MkdirAll(own, 0o700) // the tools report a cache that they cannot make
	b.result.Writable, b.result.Shown = append(b.result.Writable, own), append(b.result.Shown, own)
}

// mountCaches returns the mounts for a command's caches, and for each the folder with what commands
// have written to it.
func mountCaches(c Confinement, server *namespace.Client) (mounts, changes []confine.Mount, err error) {
	var copied []string
	for _, cache := range c.caches {
		if cache.copied {
			copied = append(copied, cache.path)
		}
	}
	overlays, err := server.Overlay(c.store, copied)
	if err != nil {
		return nil, nil, err
	}
	for _, cache := range c.caches {
		i := slices.IndexFunc(overlays, func(o namespace.Overlay) bool { return o.Of == cache.path })
		if i >= 0 {
			mounts = append(mounts, confine.Mount{From: overlays[i].Mounted, At: cache.path, Writable: true})
			changes = append(changes, confine.Mount{From: overlays[i].Changes, At: cache.path})
			continue
		}
		empty := confine.Mount{From: filepath.Join(c.store, "empty", paths.FlatName(cache.path)), At: cache.path, Writable: true}
		if err := os.MkdirAll(empty.From, 0o700); err != nil {
			return nil, nil, fmt.Errorf("make a cache for the sandbox: %w", err)
		}
		mounts, changes = append(mounts, empty), append(changes, empty)
	}
	return mounts, changes, nil
}

// linkVariables tell package managers that no hard link can lead from a cache into the project. pnpm would
// otherwise choose another store than the one that the project was installed from.
func linkVariables() []string {
	store := cmp.Or(os.Getenv("pnpm_config_store_dir"), inHome(".local/share/pnpm/store"))
	return []string{"pnpm_config_store_dir=" + store, "UV_LINK_MODE=" + cmp.Or(os.Getenv("UV_LINK_MODE"), "copy")}
}

func storesIn(state string) string { return filepath.Join(paths.Resolve(state), "caches") }

// cacheLife is how long a project's caches are kept after its last command.
const cacheLife = 30 * 24 * time.Hour

func markUsed(store string) { _ = os.Chtimes(store, time.Time{}, time.Now()) } // there may be none yet

// sweepCaches removes the caches of the projects that are no longer worked on.
func sweepCaches(ctx context.Context, state string) {
	stores, _ := os.ReadDir(storesIn(state)) // there may be none
	for _, entry := range stores {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < cacheLife {
			continue
		}
		store := filepath.Join(storesIn(state), entry.Name())
		_ = filepath.WalkDir(store, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700) // Go makes its modules read-only
			}
			return ctx.Err()
		})
		if ctx.Err() == nil {
			_ = os.RemoveAll(store) // the next sweep tries again
		}
	}
}
