package loginpath

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// Find returns the full path of a program. A name with a path separator is relative to dir. Any other is
// looked up in ownPath, a PATH from the program's settings, and then in [Get].
func Find(name, dir, ownPath string) (string, error) {
	if filepath.Base(name) != name {
		program, found := lookIn("", dir, name)
		if !found {
			return "", fmt.Errorf("there is no program at %s", paths.From(dir, name))
		}
		return program, nil
	}
	if program, found := lookIn(ownPath, dir, name); found {
		return program, nil
	}
	path := join(filepath.SplitList(ownPath), filepath.SplitList(Get()))
	if program, found := lookIn(path, dir, name); found {
		return program, nil
	}
	return "", fmt.Errorf("no program %q in any folder of PATH (%s): install it, or give its full path", name, path)
}

// lookIn skips a PATH's relative folders, through which a project could supply the program.
func lookIn(path, dir, name string) (program string, found bool) {
	folders := slices.DeleteFunc(filepath.SplitList(path), func(folder string) bool { return !filepath.IsAbs(folder) })
	if filepath.Base(name) != name {
		folders = []string{dir}
	}
	for _, folder := range folders {
		if program, err := exec.LookPath(paths.From(folder, name)); err == nil {
			return program, true
		}
	}
	return "", false
}

// Shell returns the shell for the model's commands. Permissions are judged by bash's
// grammar, which sh's is close to.
func Shell(dir string) (string, error) {
	find := func(program string) (string, error) { return FindTrusted(program, dir, "") }
	if runtime.GOOS == "windows" {
		return gitBash(find)
	}
	for _, name := range []string{"bash", "sh"} {
		if shell, err := find(name); err == nil {
			return shell, nil
		}
	}
	return "", errors.New("neither bash nor sh is on PATH")
}

// gitBash finds Git's bash from git.exe. The bash on Windows' PATH is usually the
// launcher of WSL, which sees other files.
func gitBash(find func(program string) (string, error)) (string, error) {
	if git, err := find("git"); err == nil {
		// git.exe is in cmd, bin or mingw64/bin.
		for _, up := range []string{"..", "../.."} {
			if bash, err := find(filepath.Join(filepath.Dir(git), up, "bin", "bash.exe")); err == nil {
				return bash, nil
			}
		}
	}
	bash, err := find("bash")
	if folder := strings.ToLower(filepath.Base(filepath.Dir(bash))); err != nil || folder == "system32" || folder == "windowsapps" {
		return "", errors.New("no bash was found beside git.exe or on PATH, other than WSL's; install Git for Windows")
	}
	return bash, nil
}
