package loginpath

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/belay/belay/internal/paths"
)

// distrusted are the folders that a sandbox of this process can write, without links.
// All sessions share the list, since they share the PATH.
// It only grows: what a command has written outlasts its session.
var distrusted struct {
	sync.Mutex
	folders []string
}

// Distrust keeps [FindTrusted] and [TrustedPath] out of these folders from now on.
// It passes over the file system's root, which would leave no program at all.
func Distrust(folders ...string) {
	distrusted.Lock()
	defer distrusted.Unlock()
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			continue
		}
		if folder = paths.Resolve(folder); folder != filepath.Dir(folder) && !slices.Contains(distrusted.folders, folder) {
			distrusted.folders = append(distrusted.folders, folder)
		}
	}
}

// isDistrusted reports whether a sandboxed command could change what a path leads to.
func isDistrusted(path string) bool {
	distrusted.Lock()
	folders := distrusted.folders
	distrusted.Unlock()
	return !filepath.IsAbs(path) || paths.LeadsThrough(folders, path)
}

// Trusted returns a PATH without its relative and distrusted folders.
func Trusted(path string) string {
	return join(slices.DeleteFunc(filepath.SplitList(path), isDistrusted))
}

// TrustedPath returns the PATH for a program that belay starts outside the sandbox.
// ownPath is one from the program's settings, or empty for [Get].
// A folder that only the settings name is the user's choice, and stays.
func TrustedPath(ownPath string) string {
	if ownPath == "" {
		return Trusted(Get())
	}
	kept := slices.DeleteFunc(filepath.SplitList(ownPath), func(folder string) bool { return isInherited(folder) && isDistrusted(folder) })
	if len(kept) == 0 { // an empty PATH would mean the current folder
		return TrustedPath("")
	}
	return join(kept)
}

// FindTrusted is [Find] for a program that belay starts outside the sandbox.
// A bare name never leads to a file that a sandboxed command could have written.
func FindTrusted(name, dir, ownPath string) (string, error) {
	if filepath.Base(name) != name {
		return Find(name, dir, ownPath)
	}
	for _, folder := range filepath.SplitList(ownPath) {
		if program, found := lookIn(folder, dir, name); found && (!isInherited(folder) || !isDistrusted(program)) {
			return program, nil
		}
	}
	if program, found := LookTrusted(Get(), name); found {
		return program, nil
	}
	program, err := Find(name, dir, ownPath)
	if err != nil {
		return "", err
	}
	return "", fmt.Errorf("the only %q on PATH is %s, which commands in the sandbox can change: install it outside the project, or give its path", name, program)
}

// LookTrusted returns the first program of this name on a PATH that no sandboxed command could have written.
// It does not wait for the login shell.
func LookTrusted(path, name string) (program string, found bool) {
	for _, folder := range filepath.SplitList(path) {
		if program, found = lookIn(folder, "", name); found && !isDistrusted(program) {
			return program, true
		}
	}
	return "", false
}

// UseTrusted makes a command that [exec.Command] has returned run a trusted program, with a trusted PATH.
// It looks in belay's own PATH and the system's folders. If there is no such program, the command fails to start.
func UseTrusted(cmd *exec.Cmd) {
	path, name := Trusted(join(inherited(), systemFolders())), cmd.Args[0]
	cmd.Env = append(cmd.Environ(), "PATH="+path)
	if filepath.Base(name) != name {
		return
	}
	if program, found := LookTrusted(path, name); found {
		cmd.Path, cmd.Err = program, nil
	} else {
		cmd.Err = &exec.Error{Name: name, Err: exec.ErrNotFound}
	}
}

func isInherited(folder string) bool { return slices.Contains(inherited(), folder) }
