package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/tool"
)

// This file decides what a command sees of the user's own folders.

// sharedTemp are the folders in which all of the user's programs keep temporary files.
var sharedTemp = []string{"/tmp", "/var/tmp", "/dev/shm"}

// hideHome hides the home folder, the other places with the user's files, and belay's own.
func (b *builder) hideHome() {
	private := []string{paths.Resolve(paths.Home("~")), "/run/user/" + strconv.Itoa(os.Getuid())}
	for _, folder := range private {
		if filepath.IsAbs(folder) && folder != "/" && !b.showsAllOf(folder) {
			b.result.Hidden = append(b.result.Hidden, folder)
		}
	}
	for _, path := range slices.Concat(b.Policy.Own, b.Policy.KeyStores()) {
		if !paths.Exists(path) || b.consents(tool.Read, path) || slices.Contains(b.Policy.Roots, path) || b.Policy.AllowsByName(tool.Read, path) {
			continue
		}
		if !b.result.Masked && b.isWritable(path) {
			b.need(permission.Unprotected, "it can read and change "+path+", which this system's sandbox cannot hide")
		}
		b.pinAbove(path)
		b.result.Hidden = append(b.result.Hidden, path)
	}
	b.replaceTemp()
}

// showsAllOf reports whether a folder is in the project, or the user has opened it.
func (b *builder) showsAllOf(folder string) bool {
	_, inProject := paths.Containing(b.tops, folder)
	return inProject || b.isWritable(folder) || b.Policy.AllowsByName(tool.Read, folder) ||
		slices.ContainsFunc(b.Consented, func(need tool.Need) bool { return need.Access == tool.Read && paths.Within(need.Target, folder) })
}

// replaceTemp gives the command the session's temporary folder in place of the shared ones.
func (b *builder) replaceTemp() {
	temp := b.session.Temp()
	for _, folder := range sharedTemp {
		if folder = paths.Resolve(folder); b.showsAllOf(folder) || !paths.Exists(folder) {
			continue
		}
		if !b.support.Namespaces {
			if folder == "/dev/shm" && !b.ReadOnly { // programs find their semaphores nowhere else
				b.result.Writable = append(b.result.Writable, folder)
			} else {
				b.result.Hidden = append(b.result.Hidden, folder)
			}
			continue
		}
		b.result.Mounts = append(b.result.Mounts, confine.Mount{From: temp, At: folder, Writable: true})
		// A project in such a folder keeps its neighbours, as any other does.
		for _, path := range b.tops {
			if below, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(below) {
				first, _, _ := strings.Cut(below, "/")
				b.result.Shown = append(b.result.Shown, filepath.Join(folder, first))
			}
		}
	}
	b.result.Writable = append(b.result.Writable, temp)
}

// chooseTmpdir names the folder for temporary files and sockets. Its path must be short.
func (b *builder) chooseTmpdir() {
	tmpdir := b.session.Temp()
	if slices.Contains(b.result.Mounts, confine.Mount{From: tmpdir, At: "/tmp", Writable: true}) {
		tmpdir = "/tmp"
		// The right to use sockets covers all below a folder, so none of the user's may be there.
		if slices.ContainsFunc(b.result.Shown, func(path string) bool { return paths.Within(tmpdir, path) }) {
			tmpdir = filepath.Join(tmpdir, socketFolder)
		}
	}
	b.result.Sockets = []string{tmpdir}
	b.result.variables = append(b.result.variables, "TMPDIR="+tmpdir, "XDG_RUNTIME_DIR="+tmpdir)
}

// showHome shows what a command needs of the hidden folders.
func (b *builder) showHome() error {
	project := slices.Concat(b.tops, b.result.Writable)
	b.result.Shown = slices.Concat(b.result.Shown, project, b.Policy.Readable)
	for _, repo := range b.repositories {
		if repo.common != "" {
			b.result.Shown = append(b.result.Shown, repo.common)
		}
	}
	for _, need := range b.Consented {
		if need.Access == tool.Read || need.Access == tool.Write {
			b.result.Shown = append(b.result.Shown, need.Target)
		}
	}
	b.result.Shown = append(b.result.Shown, b.Policy.SpelledOutReads()...)
	if self, isBelay := worktree.Program(); isBelay && b.Script.Runs("belay") { // as for "belay sessions merge"
		b.result.Shown = append(b.result.Shown, paths.Resolve(self))
	}
	_, links := paths.Trace(b.session.opts.Dir) // a command starts there, by that name
	b.result.Links = append(b.result.Links, links...)

	needed := b.session.facts.findToolchains(b.changeable)
	for _, settings := range b.git {
		for _, path := range slices.Concat(settings.named, []string{settings.hooks}) {
			needed.add(path)
		}
	}
	for _, path := range needed.paths {
		if !b.Policy.Private(path) { // a denied folder may be on the PATH
			b.result.Shown = append(b.result.Shown, path)
		}
	}
	b.result.Links = append(b.result.Links, needed.links...)
	b.planCaches()
	return b.showSettings()
}

// A listing collects paths to show, with the links that lead to them.
type listing struct {
	// writable are the folders in which a command could have made a link, to have its target shown.
	writable []string
	paths    []string
	links    []paths.Link
}

// follow returns where a path leads, and keeps the links on the way. It is false for a path that does not
// exist, or that a command could have redirected.
func (l *listing) follow(path string) (string, bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	target, links := paths.Trace(path)
	if paths.AnyWithin(l.writable, links) || !paths.Exists(target) {
		return "", false
	}
	for _, link := range links {
		if _, shown := paths.Containing(l.paths, link.At); !shown && !slices.Contains(l.links, link) {
			l.links = append(l.links, link)
		}
	}
	return target, true
}

func (l *listing) add(path string) {
	target, ok := l.follow(path)
	if _, shown := paths.Containing(l.paths, target); ok && !shown && !holdsHome(target) {
		l.paths = append(l.paths, target)
	}
}

func holdsHome(path string) bool { return paths.Within(path, paths.Resolve(paths.Home("~"))) }

// relocations are the variables that move a tool's files, by the place that those have in the home folder
// otherwise. A longer path comes before a shorter one that holds it.
var relocations = []struct{ path, variable string }{
	{".cache/go-build", "GOCACHE"}, {".cache/pip", "PIP_CACHE_DIR"}, {".cache/uv", "UV_CACHE_DIR"}, {".cache/ccache", "CCACHE_DIR"},
	{".cache/pre-commit", "PRE_COMMIT_HOME"}, {".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH"}, {".cache", "XDG_CACHE_HOME"},
	{".config/go/env", "GOENV"}, {".config/pip/pip.conf", "PIP_CONFIG_FILE"}, {".config/uv/uv.toml", "UV_CONFIG_FILE"},
	{".config", "XDG_CONFIG_HOME"}, {".local/share/pnpm", "PNPM_HOME"}, {".local/share", "XDG_DATA_HOME"}, {".local/state", "XDG_STATE_HOME"},
	{".gitconfig", "GIT_CONFIG_GLOBAL"}, {".npmrc", "npm_config_userconfig"}, {".npm", "npm_config_cache"},
	{".cargo", "CARGO_HOME"}, {".rustup", "RUSTUP_HOME"}, {".gradle", "GRADLE_USER_HOME"}, {".pyenv", "PYENV_ROOT"}, {".nvm", "NVM_DIR"},
	{"go/pkg/mod", "GOMODCACHE"}, {"go", "GOPATH"},
}

// inHome returns where the user has what is usually at this path in the home folder.
func inHome(usual string) string { return inHomeOn(paths.ThisSystem, usual) }

func inHomeOn(system paths.System, usual string) string {
	if system == paths.MacOS && os.Getenv(variableFor(usual)) == "" {
		if path, found := inLibrary(usual); found {
			return path
		}
	}
	for _, r := range relocations {
		if !strings.HasPrefix(usual+"/", r.path+"/") {
			continue
		}
		if moved := filepath.SplitList(cmp.Or(os.Getenv(r.variable), os.Getenv(strings.ToUpper(r.variable)))); len(moved) > 0 && filepath.IsAbs(moved[0]) {
			return filepath.Join(moved[0], usual[len(r.path):])
		}
	}
	return filepath.Clean(paths.Home("~/" + usual))
}

// variableFor returns the variable that moves just this path, or "".
func variableFor(usual string) string {
	for _, r := range relocations {
		if r.path == usual {
			return r.variable
		}
	}
	return ""
}

func (b *builder) deniesReading(path string) bool {
	return len(b.Policy.Deny) > 0 && b.Policy.Judge(tool.Need{Access: tool.Read, Target: path}).Refusal != nil
}
