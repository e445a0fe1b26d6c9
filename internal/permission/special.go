package permission

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/redact/envfiles"
	"github.com/belay/belay/tool"
)

// This file says which paths are special: those that only a rule which spells them out allows.

// mayHoldSecrets is why a .env file is protected.
const mayHoldSecrets = "may hold secrets"

// sensitive says why a path is protected, or returns "".
func (p Policy) sensitive(access tool.Access, at resolvedPath) string {
	for _, dir := range p.Own {
		if !p.mayBeWithin([]string{dir}, at.real) {
			continue
		}
		// A project may lie inside belay's folder, if that is the home folder.
		root, inside := paths.Containing(p.AllRoots(), at.real)
		if (!inside || root == dir || !paths.Within(dir, root)) && !p.inWorktree(at.real) {
			return "is belay's own"
		}
	}
	if p.inKeyStore(at.real) {
		return "may hold your keys"
	}
	if access == tool.Write && p.Hooks != nil && p.mayBeWithin(p.Hooks(), at.real) {
		return "can make git run programs"
	}
	for _, path := range []string{at.given, at.real} {
		// Folded, for file systems that ignore case.
		root, inside := paths.Containing(p.AllRoots(), path)
		if path = p.foldPath(path); inside {
			path = strings.TrimPrefix(path, p.foldPath(root))
		}
		path = "/" + filepath.ToSlash(path) + "/"
		name := filepath.Base(path)
		switch {
		case IsEnvFile(name):
			return mayHoldSecrets
		case strings.Contains(path, "/.git/hooks/"), access == tool.Write && strings.Contains(path, "/.git/"):
			return "can make git run programs"
		case access == tool.Write && (strings.Contains(path, "/.belay/") || name == ".mcp.json" || name == ".claude"):
			return "is one of belay's settings"
		case access == tool.Write && inEditorTasks(path):
			return "can make your editor run programs"
		}
	}
	return ""
}

// IsEnvFile reports whether a path has the name of a file with a project's secrets.
func IsEnvFile(path string) bool { return envfiles.IsProtected(path) }

// EditorTasks are the files in a project from which an editor takes commands to run.
var EditorTasks = strings.Fields(`.vscode/tasks.json .vscode/launch.json .vscode/settings.json .zed/tasks.json .zed/debug.json
	.zed/settings.json .idea/runConfigurations .devcontainer/devcontainer.json .claude/settings.json .claude/settings.local.json
	.claude/hooks .codex/config.toml`)

// inEditorTasks takes a path in lower case, with a slash at each end.
func inEditorTasks(path string) bool {
	return slices.ContainsFunc(EditorTasks, func(name string) bool { return strings.Contains(path, "/"+strings.ToLower(name)+"/") })
}

// keyStores are the files and folders in the home folder that are known to hold keys.
var keyStores = append(strings.Fields(`.ssh .gnupg .aws .azure .kube .netrc .git-credentials .pypirc .pgpass .my.cnf .npmrc .yarnrc.yml .vault-token
	.password-store .docker/config.json .config/gh .config/glab-cli .config/gcloud .config/git/credentials .config/pypoetry/auth.toml
	.cargo/credentials .cargo/credentials.toml .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .gem/credentials
	.terraform.d/credentials.tfrc.json .cache/huggingface/token .local/share/uv/credentials .local/share/keyrings Library/Keychains
	.claude/.credentials.json .codex/auth.json .bash_history .zsh_history .local/share/fish/fish_history
	_netrc AppData/Roaming/gcloud AppData/Roaming/gnupg AppData/Roaming/pypoetry/auth.toml`),
	"AppData/Roaming/GitHub CLI", "Library/Application Support/pypoetry/auth.toml", "Library/Application Support/uv/credentials")

// KeyStores returns the user's stores of keys, with their links followed. A project that lies in one
// is no secret to its own session, so that one is left out.
func (p Policy) KeyStores() []string {
	return slices.DeleteFunc(slices.Clone(keyStoresIn(paths.Home("~"))), func(store string) bool {
		return slices.ContainsFunc(p.Roots, func(root string) bool { return paths.Within(store, root) })
	})
}

// resolvedStores has the key stores for each home folder. A search judges thousands of paths.
var resolvedStores sync.Map

func keyStoresIn(home string) []string {
	if known, ok := resolvedStores.Load(home); ok {
		return known.([]string)
	}
	var stores []string
	for _, name := range keyStores {
		stores = append(stores, paths.Resolve(filepath.Join(home, name)))
	}
	resolvedStores.Store(home, stores)
	return stores
}

func (p Policy) inKeyStore(path string) bool {
	spell := asSpelled
	if p.ignoresCase() {
		spell, path = fold, p.foldPath(path)
	}
	holdsPath := func(store string) bool {
		store = spell(store)
		return strings.HasPrefix(path, store) && paths.Within(store, path)
	}
	return slices.ContainsFunc(keyStoresIn(paths.Home("~")), holdsPath) && slices.ContainsFunc(p.KeyStores(), holdsPath)
}
