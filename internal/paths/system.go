package paths

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A System is an operating system, by its name in GOOS. Code that takes one can be tested on any other.
type System string

// The systems.
const (
	Linux   System = "linux"
	MacOS   System = "darwin"
	Windows System = "windows"
	// ThisSystem is the one that belay runs on.
	ThisSystem = System(runtime.GOOS)
)

// Native returns the system's own form of a path that a shell has printed, or would take.
// On Windows that shell is Git Bash, in which /c/Users is C:/Users and /tmp is the user's temporary folder.
// Its other absolute paths lie in Git's own folder, and so in no project.
func (s System) Native(path string) string {
	if s != Windows || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return path
	}
	first, rest, _ := strings.Cut(strings.TrimPrefix(strings.ReplaceAll(path[1:], `\`, "/"), "cygdrive/"), "/")
	switch drive := strings.ToUpper(strings.TrimSuffix(first, ":")); {
	case len(drive) == 1 && "A" <= drive && drive <= "Z":
		return drive + ":/" + rest
	case first == "tmp":
		return filepath.ToSlash(os.TempDir()) + "/" + rest
	case first == "dev":
		return path
	}
	return "C:/Program Files/Git" + path
}

// IgnoresCase reports whether names in dir may be spelled in any case. On macOS and Windows that is taken for
// granted. Linux is asked, since WSL and Docker show it those systems' folders.
func (s System) IgnoresCase(dir string) bool {
	if s == MacOS || s == Windows {
		return true
	}
	if known, ok := ignoresCase.Load(dir); ok {
		return known.(bool)
	}
	names := someNames(dir)
	ignores := slices.ContainsFunc(names, func(name string) bool { return hasOtherCase(dir, name) })
	if len(names) > 0 { // an empty folder cannot tell
		ignoresCase.Store(dir, ignores)
	}
	return ignores
}

// ignoresCase remembers the answer for each folder, because a search asks for each file.
var ignoresCase sync.Map

func someNames(dir string) []string {
	if IsGone(dir) {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(16) // it may be empty
	return names
}

// hasOtherCase reports whether a name in another case finds the same file.
func hasOtherCase(dir, name string) bool {
	other := strings.ToUpper(name)
	if other == name {
		other = strings.ToLower(name)
	}
	a, errA := os.Lstat(filepath.Join(dir, name))
	b, errB := os.Lstat(filepath.Join(dir, other))
	return other != name && errA == nil && errB == nil && os.SameFile(a, b)
}
