package loginpath

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
)

// Shell returns the shell for the model's commands. Permissions are judged by bash's
// grammar, which sh's is close to.
func Shell(dir string) (string, error) {
	find := func(program string) (string, error) { return Find(program, dir, "") }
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
