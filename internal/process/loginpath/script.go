package loginpath

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/paths"
)

// maxPiece is below the 32,767 characters that a variable holds on Windows.
const maxPiece = 30_000

// ScriptArgs returns the arguments with which [Shell] runs a script, and the variables that it needs for that.
//
// Git Bash halves each run of backslashes in an argument, and cuts the argument off at 8 KiB.
// So on Windows the script goes in variables, which are unset before it starts. That leaves stdin to the script.
func ScriptArgs(system paths.System, script string) (args, variables []string) {
	if system != paths.Windows || script == "" {
		return []string{"-c", script}, nil
	}
	var names []string
	for script != "" {
		end := min(len(script), maxPiece)
		for end < len(script) && end > maxPiece-utf8.UTFMax && !utf8.RuneStart(script[end]) {
			end--
		}
		name := "BELAY_SCRIPT_" + strconv.Itoa(len(names))
		names, variables, script = append(names, name), append(variables, name+"="+script[:end]), script[end:]
	}
	return []string{"-c", `eval "unset ` + strings.Join(names, " ") + "; $" + strings.Join(names, "$") + `"`}, variables
}
