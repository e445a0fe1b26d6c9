//go:build unix

package chat

import (
	"os"
	"slices"
	"testing"

	"github.com/belay/belay/internal/process/loginpath"
)

func TestAProjectsTmuxIsNotAsked(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(bin+"/tmux", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	t.Setenv("TMUX", "x")
	before := slices.Contains(terminalEnviron(), "TMUX=x")
	loginpath.Distrust(bin)
	if after := slices.Contains(terminalEnviron(), "TMUX=x"); !before || after {
		t.Errorf("TMUX is passed: %t for the user's tmux, %t for a project's", before, after)
	}
}
