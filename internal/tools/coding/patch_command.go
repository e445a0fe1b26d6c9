package coding

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// Models that were trained with Codex also write a patch as a command, for a program that does not exist.

var (
	// leadingCd has the folder, in a form that a shell would not expand.
	leadingCd = plaintext.LazyRegexp(`^cd +([\pL\pN_./][\pL\pN_./-]*|'[^'~\n-][^'\n]*'|"[^"$\x60\\~\n-][^"$\x60\\\n]*") *&& *`)
	// hereDocument has the operator and the delimiter, in either way to feed the program.
	hereDocument = plaintext.LazyRegexp(`^(?:apply_?patch *(<<-?) *(\w+|'\w+'|"\w+")|cat *(<<-?) *(\w+|'\w+'|"\w+") *\| *apply_?patch) *\n`)
	// quotedArgument has one argument in single quotes, with the quotes that it holds still escaped.
	quotedArgument = plaintext.LazyRegexp(`^apply_?patch +'((?:[^']|'\\''|'"'"')*)'$`)
	patchHeader    = plaintext.LazyRegexp(`(?m)^(\*\*\* (?:(?:Add|Update|Delete) File|Move to):)(.*)$`)
)

// AsPatch returns the arguments of [PatchTool] for those of [ShellTool], if the command only applies a patch,
// and a shell would pass that on as it is written. The command starts in workDir.
func AsPatch(workDir, arguments string) (string, bool) {
	var in shellInput
	if !strings.Contains(arguments, "*** Begin Patch") || json.Unmarshal([]byte(arguments), &in) != nil {
		return "", false
	}
	command, dir := strings.TrimSpace(in.Command), ""
	if cd := leadingCd().FindStringSubmatch(command); cd != nil {
		command, dir = command[len(cd[0]):], unquoted(cd[1])
		if info, err := os.Stat(paths.From(workDir, dir)); err != nil || !info.IsDir() {
			return "", false // a shell would stop at the cd
		}
	}
	patch := strings.TrimSpace(patchGiven(command))
	if !strings.HasPrefix(patch, "*** Begin Patch") || !strings.HasSuffix(patch, "*** End Patch") || strings.Count(patch, "\n*** End Patch") > 1 {
		return "", false
	}
	if dir != "" {
		patch = withPathsFrom(dir, patch)
	}
	converted, err := json.Marshal(map[string]string{"input": patch})
	return string(converted), err == nil
}

func unquoted(word string) string {
	if word[0] == '\'' || word[0] == '"' {
		return word[1 : len(word)-1]
	}
	return word
}

// patchGiven returns the text that a command gives to the program, or "" if it is no such command.
func patchGiven(command string) string {
	if argument := quotedArgument().FindStringSubmatch(command); argument != nil {
		return strings.NewReplacer(`'\''`, "'", `'"'"'`, "'").Replace(argument[1])
	}
	opening := hereDocument().FindStringSubmatch(command)
	if opening == nil {
		return ""
	}
	operator, delimiter := opening[1]+opening[3], opening[2]+opening[4]
	lines := strings.Split(command[len(opening[0]):], "\n")
	if operator == "<<-" {
		for i, line := range lines {
			lines[i] = strings.TrimLeft(line, "\t")
		}
	}
	end := len(lines) - 1
	if slices.Index(lines, unquoted(delimiter)) != end {
		return ""
	}
	text := strings.Join(lines[:end], "\n")
	if unquoted(delimiter) == delimiter && expandsInHereDocument().MatchString(text) {
		return ""
	}
	return text
}

// expandsInHereDocument finds what a shell replaces if the delimiter has no quotes.
var expandsInHereDocument = plaintext.LazyRegexp(`[$\x60]|\\[\\\n]`)

// withPathsFrom does not clean the paths: "link/.." is not "." to the system.
func withPathsFrom(dir, patch string) string {
	return patchHeader().ReplaceAllStringFunc(patch, func(line string) string {
		parts := patchHeader().FindStringSubmatch(line)
		return parts[1] + " " + paths.From(dir, strings.TrimSpace(parts[2]))
	})
}
