package chat

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
)

// terminalEnviron returns the variables by which Bubble Tea learns what the terminal can do.
// With $TMUX it runs the first tmux on the PATH, so that is left out if a sandboxed command could have written it.
func terminalEnviron() []string {
	first, _ := exec.LookPath("tmux") // without one, nothing runs
	if trusted, _ := loginpath.LookTrusted(os.Getenv("PATH"), "tmux"); first == "" || paths.Same(first, trusted) {
		return os.Environ()
	}
	return slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "TMUX=") })
}
