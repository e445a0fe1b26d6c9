package lsp

import (
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
)

// This file finds what a project has installed for itself.

// ownVirtualenv returns the virtualenv that is nearest above a Python file, up to root.
// An app in a monorepo that has one is a project of its own, whose packages the root's lacks.
func ownVirtualenv(entry config.LanguageServer, root, file string) string {
	if !entry.Handles("a.py") {
		return ""
	}
	for dir := filepath.Dir(file); paths.Within(root, dir); dir = filepath.Dir(dir) {
		for _, name := range []string{".venv", "venv"} {
			if paths.HasEntry(filepath.Join(dir, name), "pyvenv.cfg") {
				return filepath.Join(dir, name)
			}
		}
		if dir == root {
			break
		}
	}
	return ""
}

// withDefault returns a copy of env that has the variable.
func withDefault(env map[string]string, name, value string) map[string]string {
	all := map[string]string{name: value}
	maps.Copy(all, env)
	return all
}

// firstWithServer is the first major version of TypeScript whose tsc is a language server.
const firstWithServer = 7

// projectsTypeScript returns the program in the nearest node_modules from a file up to top, or "".
// It is only for the built-in entry, and the user is asked before it starts.
func projectsTypeScript(entry config.LanguageServer, top, file string) string {
	if entry.Name != "typescript" || !entry.Optional {
		return ""
	}
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		modules := filepath.Join(dir, "node_modules")
		name := "tsgo" // that of TypeScript 7's preview
		if majorVersion(filepath.Join(modules, "typescript", "package.json")) >= firstWithServer {
			name = "tsc"
		}
		if program, err := exec.LookPath(filepath.Join(modules, ".bin", name)); err == nil {
			return program
		}
		if dir == top || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// majorVersion is zero for a package that is not there.
func majorVersion(manifest string) int {
	var declared struct{ Version string }
	data, _ := paths.ReadRegular(manifest, 1<<20)
	_ = json.Unmarshal(data, &declared)
	major, _, _ := strings.Cut(declared.Version, ".")
	n, _ := strconv.Atoi(major)
	return n
}
