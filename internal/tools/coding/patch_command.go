package coding

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// Models that were trained with Codex also write a patch as a command, for a program that does not exist.

var (
	// patchCommand has the folder of a cd, what opens the patch, the patch, and what closes it.
	patchCommand = plaintext.LazyRegexp(`(?s)^\s*(?:cd +([\pL\pN_./-]+|'[^']+'|"[^"$]+") *&& *)?` +
		`(apply_?patch *<<-? *['"]?\w+['"]? *\n|cat *<<-? *['"]?\w+['"]? *\| *apply_?patch *\n|apply_?patch +')` +
		`\s*(\*\*\* Begin Patch.*\*\*\* End Patch)\s*(\w+|')\s*$`)
	patchHeader = plaintext.LazyRegexp(`(?m)^(\*\*\* (?:(?:Add|Update|Delete) File|Move to): +)([^/~\s].*)$`)
)

// AsPatch returns the arguments of [PatchTool] for those of [ShellTool], if the command only applies a patch.
func AsPatch(arguments string) (string, bool) {
	var in shellInput
	if !strings.Contains(arguments, "*** Begin Patch") || json.Unmarshal([]byte(arguments), &in) != nil {
		return "", false
	}
	match := patchCommand().FindStringSubmatch(in.Command)
	if match == nil {
		return "", false
	}
	dir, opening, patch, closing := strings.Trim(match[1], `'"`), match[2], match[3], match[4]
	if closing == "'" { // it is one argument, in which the shell would join quoted pieces
		unquoted := strings.NewReplacer(`'\''`, "", `'"'"'`, "").Replace(patch)
		if strings.Contains(unquoted, "'") {
			return "", false
		}
		patch = strings.NewReplacer(`'\''`, "'", `'"'"'`, "'").Replace(patch)
	}
	if !strings.Contains(opening, closing) || strings.Count(patch, "\n*** End Patch") > 1 {
		return "", false
	}
	if dir != "" {
		patch = patchHeader().ReplaceAllStringFunc(patch, func(line string) string {
			parts := patchHeader().FindStringSubmatch(line)
			return parts[1] + path.Join(dir, parts[2])
		})
	}
	converted, err := json.Marshal(map[string]string{"input": patch})
	return string(converted), err == nil
}
