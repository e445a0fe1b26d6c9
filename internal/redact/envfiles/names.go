package envfiles

import (
	"path/filepath"
	"slices"
	"strings"
)

var samples = []string{".example", ".sample", ".template", ".dist"}

// IsProtected reports whether a path has the name of a .env file that belay asks about, and hides from sandboxed commands.
func IsProtected(path string) bool {
	name := nameOf(path)
	return name == ".env" || name == ".envrc" || strings.HasPrefix(name, ".env.")
}

// Is reports whether a path has the name of a file with variables: a protected one, or one whose secrets are only masked.
func Is(path string) bool {
	name := nameOf(path)
	return IsProtected(path) || strings.HasSuffix(name, ".env") || strings.HasPrefix(name, ".envrc.") ||
		name == ".dev.vars" || strings.HasPrefix(name, ".dev.vars.") || name == ".flaskenv" || name == ".secrets"
}

// nameOf returns a file's name in lower case, or "" for a sample.
func nameOf(path string) string {
	if name := strings.ToLower(filepath.Base(path)); !slices.Contains(samples, filepath.Ext(name)) {
		return name
	}
	return ""
}

// UserSettings are the settings files of git and the package managers, from the home folder.
// The sandbox shows them without their secrets.
var UserSettings = strings.Fields(`.gitconfig .config/git/config .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml
	.config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/pypoetry/config.toml .condarc .config/go/env .cargo/config .cargo/config.toml
	.m2/settings.xml .gradle/gradle.properties .gradle/init.gradle .gradle/init.gradle.kts .bundle/config .gemrc
	.config/mise/config.toml .config/direnv/direnvrc .config/direnv/direnv.toml .direnvrc`)

// printedLogins are files in the home folder whose secrets a tool prints without naming the file, as `gh auth token` does.
var printedLogins = strings.Fields(`.aws/credentials .kube/config .config/gh/hosts.yml .config/glab-cli/config.yml`)

var (
	// projectSettings are the names of the settings files in a project that may hold a login.
	projectSettings = strings.Fields(`.npmrc .yarnrc .yarnrc.yml bunfig.toml .pypirc pip.conf uv.toml .condarc .netrc .pgpass .git-credentials
		gradle.properties local.properties nuget.config .terraformrc .sentryclirc`)
	// nestedSettings are those that only their folder tells from other files.
	nestedSettings = map[string]string{".git": "config", ".cargo": "config.toml", ".bundle": "config", ".mvn": "settings.xml"}
)

func isSettings(path string) bool {
	name := nameOf(path)
	return slices.Contains(projectSettings, name) || name != "" && nestedSettings[filepath.Base(filepath.Dir(path))] == name
}

// mayHoldSecrets reports whether a file is learned wherever it is found.
func mayHoldSecrets(path string) bool { return Is(path) || isSettings(path) }

// nameParts find the usual names of such files in a command or its output.
var nameParts = strings.Fields(`.env .dev.vars .npmrc .yarnrc .pypirc .netrc .git/config gradle.properties`)
