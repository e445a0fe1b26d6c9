package loginpath

import (
	"os"
	"path/filepath"
	"testing"
)

func TestGitsBashIsPreferredToTheLauncherOfWSL(t *testing.T) {
	const wsl, gits = "C:/Windows/System32/bash.exe", "C:/Git/bin/bash.exe"
	for _, c := range []struct{ git, bash, want string }{
		{"C:/Git/cmd/git.exe", wsl, gits},
		{"C:/Git/mingw64/bin/git.exe", wsl, gits},
		{"", "C:/msys64/usr/bin/bash.exe", "C:/msys64/usr/bin/bash.exe"},
		{"", wsl, ""},
		{"", "", ""},
	} {
		programs := map[string]string{"git": c.git, "bash": c.bash, gits: gits}
		got, err := gitBash(func(name string) (string, error) {
			if found := programs[filepath.ToSlash(name)]; found != "" {
				return found, nil
			}
			return "", os.ErrNotExist
		})
		if got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("with %q and %q: got %q, %v", c.git, c.bash, got, err)
		}
	}
}
