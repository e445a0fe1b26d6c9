package loginpath

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay/belay/internal/paths"
)

func TestAScriptReachesGitBashWhole(t *testing.T) {
	shell, err := Shell(t.TempDir())
	if err != nil {
		t.Skip(err)
	}
	text := `a\\b "$HOME" \\\\ ` + strings.Repeat("€", 25_000) + "\n"
	args, variables := ScriptArgs(paths.Windows, "cat <<'END'\n"+text+"END\ncat; env | grep BELAY_SCRIPT; exit 7")
	if line := strings.Join(args, " "); strings.Contains(line, `\`) || len(line) > 8000 {
		t.Errorf("Git Bash would change %.200q", line)
	}
	if slices.ContainsFunc(variables, func(v string) bool { return len(v) > 32_767 || !utf8.ValidString(v) }) {
		t.Error("Windows would change a variable")
	}
	cmd := exec.CommandContext(t.Context(), shell, args...)
	cmd.Env, cmd.Stdin = append(os.Environ(), variables...), strings.NewReader("input")
	if out, err := cmd.CombinedOutput(); string(out) != text+"input" || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("%v: %d bytes, that start with %.60q", err, len(out), out)
	}
}
