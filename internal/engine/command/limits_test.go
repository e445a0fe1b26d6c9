package command

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/undo"
)

// Limit: Project | what `/diff` shows | files of 1 MiB; 32 KiB of each, 256 KiB in all
func TestLimitOfAFilesDiff(t *testing.T) {
	for size, fits := range map[int]bool{32<<10 - 100: true, 32 << 10: false} { // the hunk's header counts too
		var d undo.Difference
		d.Path, d.New = "a", strings.Repeat("x", size)+"\n"
		if strings.Contains(describeDifference(d), "is not shown") == fits {
			t.Errorf("%d bytes: want whole to be %t", size, fits)
		}
	}
}

// Limit: File | shell lines of a command | 32; 120 s each
func TestLimitOfAShellLinesTime(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	folder := filepath.Join(dir, ".claude", "commands")
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "c.md"), []byte("!`ls`"), 0o600)); err != nil {
		t.Fatal(err)
	}
	commands := project.Load(home, []string{dir}, project.Files{}).Commands
	m, err := fromFile(commands[slices.IndexFunc(commands, func(c project.Command) bool { return c.Name == "c" })], project.Invocation{})
	if err != nil {
		t.Fatal(err)
	}
	if input := m.TurnSetup.Calls[0].Input; !strings.Contains(input, `"timeout":120}`) {
		t.Errorf("the call is %s", input)
	}
}
