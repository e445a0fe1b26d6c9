package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
)

// managers are the folders in the home folder that hold toolchains, which are reached through shims or
// through a project's own links.
var managers = strings.Fields(`.pyenv .rbenv .nodenv .goenv .jenv .rvm .nvm .fnm .asdf .volta .rustup .sdkman/candidates .jdks .ghcup .opam
	.linuxbrew sdk .local/lib .local/include .local/pipx .local/share/pipx .local/share/mise .local/share/fnm .local/share/gem .gem/ruby
	.gem/specs .bun/install/global miniconda3 anaconda3 miniforge3 micromamba .conda/envs .virtualenvs Android/Sdk Library/Android/sdk
	Library/Python Library/Java/JavaVirtualMachines .tool-versions .python-version .local/state/mise .config/direnv/lib
	.config/git/ignore .config/git/attributes .m2/toolchains.xml`)

// toolchainVariables name a toolchain's folder, or the certificates that it trusts.
var toolchainVariables = strings.Fields(`JAVA_HOME GOROOT MAVEN_HOME GRADLE_HOME VIRTUAL_ENV CONDA_PREFIX ANDROID_HOME DOTNET_ROOT
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT`)

// findToolchains returns the folders that the programs on the PATH need.
func (f *facts) findToolchains(writable []string) listing {
	found, _ := f.toolchains.get(strings.Join(writable, "\x00"), func() (listing, []string, error) {
		l := listing{writable: writable}
		var read []string
		for _, name := range managers {
			read = append(read, inHome(name))
		}
		for _, name := range toolchainVariables {
			read = append(read, os.Getenv(name))
		}
		for _, path := range read {
			l.add(path)
		}
		for _, folder := range filepath.SplitList(loginpath.Get()) {
			if !slices.Contains(systemPrograms, folder) {
				l.addPrograms(folder)
				read = append(read, folder)
			}
		}
		return l, slices.DeleteFunc(read, func(path string) bool { return !filepath.IsAbs(path) }), nil
	})
	found.paths, found.links = slices.Clip(found.paths), slices.Clip(found.links)
	return found
}

// systemPrograms are too large to read, and lead into no home folder.
var systemPrograms = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// addPrograms adds a folder on the PATH, and the installations that its links lead to.
func (l *listing) addPrograms(folder string) {
	folder, ok := l.follow(folder)
	if !ok {
		return
	}
	l.addInstallation(folder, folder)
	entries, _ := os.ReadDir(folder) // then it has no programs
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			continue
		}
		if program, ok := l.follow(filepath.Join(folder, entry.Name())); ok {
			l.addInstallation(filepath.Dir(program), program)
		}
	}
}

// addInstallation adds the installation that a folder of programs belongs to. If there is none, it adds alone.
func (l *listing) addInstallation(programs, alone string) {
	above := filepath.Dir(programs)
	if packages, _, found := strings.Cut(programs+"/", "/node_modules/"); found {
		l.add(packages + "/node_modules")
	} else if isInstallation(above) {
		l.add(above)
		if python, ok := l.follow(filepath.Join(programs, "python")); ok && isInstallation(filepath.Dir(filepath.Dir(python))) {
			l.add(filepath.Dir(filepath.Dir(python))) // a virtualenv's interpreter
		}
	}
	l.add(alone)
}

// isInstallation is false for a checkout or a folder of the user's own that has a bin folder too.
func isInstallation(folder string) bool {
	isGeneral := holdsHome(folder) || folder == paths.Resolve(inHome(".local")) || slices.Contains(sharedTemp, folder)
	return !isGeneral && paths.HasEntry(folder, "lib", "libexec", "pyvenv.cfg") && !paths.HasEntry(folder, ".git", ".env")
}
