package loginpath

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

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
