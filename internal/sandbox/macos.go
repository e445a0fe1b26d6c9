package sandbox

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
)

// This file has what only macOS needs.

// libraryPlaces say where in ~/Library a tool may keep what it has in a hidden folder on Linux.
var libraryPlaces = []struct{ usual, inLibrary string }{
	{".cache/", "Caches/"}, {".config/", "Application Support/"}, {".config/", "Preferences/"},
	{".local/share/", "Application Support/"}, {".local/share/", ""},
}

// inLibrary returns the place in ~/Library for a usual path, if the user has something there.
func inLibrary(usual string) (string, bool) {
	for _, place := range libraryPlaces {
		if rest, ok := strings.CutPrefix(usual, place.usual); ok {
			if path := paths.Home("~/Library/" + place.inLibrary + rest); paths.Exists(path) {
				return path, true
			}
		}
	}
	return "", false
}

// libraryCaches are the variables that move the caches of tools which ignore XDG_CACHE_HOME on macOS.
var libraryCaches = strings.Fields("GOLANGCI_LINT_CACHE STATICCHECK_CACHE DENO_DIR COURSIER_CACHE npm_config_devdir CLANG_MODULE_CACHE_PATH")

func (b *builder) moveLibraryCaches(own string) {
	for _, name := range libraryCaches {
		if set := os.Getenv(name); set == "" || !b.isWritable(paths.Resolve(set)) {
			b.result.variables = append(b.result.variables, name+"="+filepath.Join(own, "Library", name))
		}
	}
}

// adaptToSeatbelt lets Java and ps work under sandbox-exec.
func (b *builder) adaptToSeatbelt() {
	// Java's sockets reach 127.0.0.1 as ::ffff:127.0.0.1, which a rule for localhost does not match.
	if b.result.Network == confine.Loopback {
		options := "-Djava.net.preferIPv4Stack=true"
		if set := os.Getenv("JAVA_TOOL_OPTIONS"); set != "" && passes(b.Policy, "JAVA_TOOL_OPTIONS="+set) {
			options += " " + set
		}
		b.result.variables = append(b.result.variables, "JAVA_TOOL_OPTIONS="+options)
	}
	if b.Script.Runs("ps") {
		b.result.RunsPS = true
		b.need(permission.Unprotected, "it runs ps, which on macOS works only outside the sandbox, and can show your programs' variables")
	}
}

//go:embed mktemp.sh
var mktempScript string

// replaceMktemp gives the command an mktemp that keeps to $TMPDIR.
func (b *builder) replaceMktemp() error {
	folder := filepath.Join(b.session.folder(), "programs")
	b.result.programs, b.result.Shown = folder, append(b.result.Shown, folder)
	b.session.mu.Lock()
	defer b.session.mu.Unlock()
	file := filepath.Join(folder, "mktemp")
	if info, err := os.Stat(file); err == nil && info.Mode()&0o100 != 0 {
		return nil
	}
	if err := errors.Join(os.MkdirAll(folder, 0o700), atomicfile.Write(file, []byte(mktempScript)), os.Chmod(file, 0o700)); err != nil {
		return fmt.Errorf("make an mktemp for the sandbox: %w", err)
	}
	return nil
}

// beforeSystemPrograms puts a folder in a PATH where it replaces only the programs of /usr/bin.
func beforeSystemPrograms(path, folder string) string {
	folders := filepath.SplitList(path)
	if i := slices.Index(folders, "/usr/bin"); i >= 0 {
		folders = slices.Insert(folders, i, folder)
	}
	return strings.Join(folders, string(filepath.ListSeparator))
}
