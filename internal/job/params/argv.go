package params

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/plaintext"
)

var placeholder = plaintext.LazyRegexp(`\{\{\s*([A-Za-z_][\w-]*)\s*\}\}`)

// Check refuses a command that names a parameter which the set lacks.
func (s Set) Check(command []string) error {
	for _, word := range command {
		for _, match := range placeholder().FindAllStringSubmatch(word, -1) {
			if _, ok := s[match[1]]; !ok {
				return fmt.Errorf("the command uses %s, but params has no %q", match[0], match[1])
			}
		}
	}
	return nil
}

// Argv fills values into a command, in one pass, so that a value which looks
// like a placeholder stays as it is. A word that is just a placeholder becomes
// one word for each item of a list, and none for a value that was left out.
func (s Set) Argv(command []string, values Values) ([]string, error) {
	var (
		argv    []string
		refusal error
	)
	for i, word := range command {
		texts := func(reference string) []string {
			name := placeholder().FindStringSubmatch(reference)[1]
			texts, err := s[name].texts(values[name], isScript(command, i))
			if err != nil {
				refusal = fmt.Errorf("%w: %s: %w", job.ErrArguments, name, err)
			}
			return texts
		}
		if word != "" && placeholder().FindString(word) == word {
			argv = append(argv, texts(word)...)
		} else {
			argv = append(argv, placeholder().ReplaceAllStringFunc(word, func(ref string) string { return strings.Join(texts(ref), ",") }))
		}
	}
	if refusal == nil && len(argv) == 0 {
		refusal = fmt.Errorf("%w: they leave no command", job.ErrArguments)
	}
	return argv, refusal
}

var plainWord = plaintext.LazyRegexp(`^[\w./:=,@+-]*$`)

func (p Param) texts(value json.RawMessage, inScript bool) ([]string, error) {
	if value == nil {
		return nil, nil
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	// A default or an enum value comes from the job's author, so it is trusted.
	own := bytes.Equal(value, p.fallback) || slices.ContainsFunc(p.listed, func(v json.RawMessage) bool { return bytes.Equal(v, value) })
	texts := make([]string, len(items))
	for i, item := range items {
		if json.Unmarshal(item, &texts[i]) != nil {
			texts[i] = string(item) // a number keeps its digits
		}
		switch text := texts[i]; {
		case strings.ContainsRune(text, 0):
			return nil, fmt.Errorf("%q has a NUL, which no argument can", text)
		case own:
		case strings.HasPrefix(text, "-") && !p.allowDash:
			return nil, fmt.Errorf(`%q starts with "-", so it could pass for an option; the job does not set allowDash`, text)
		case inScript && !plainWord().MatchString(text):
			return nil, fmt.Errorf(`%q would be read by a shell or an interpreter; to allow that, the job's script must take it as an argument, such as "$1"`, text)
		}
	}
	return texts, nil
}

var (
	shell = plaintext.LazyRegexp(`(?i)^(ba|da|z|k|mk|a|c|tc)?sh(\.exe)?$`)
	// These take a script as the value of an option, which may be in the same word.
	byOption   = plaintext.LazyRegexp(`(?i)^(fish|su|runuser|flock)(\.exe)?$`)
	scriptFlag = plaintext.LazyRegexp(`^(-[A-Za-z]*c[A-Za-z]*|--(session-)?command)$`)
	withScript = plaintext.LazyRegexp(`^(-[A-Za-z]*c|--(session-)?command=)`)
	// After these a shell takes the name of a setting, as in -o pipefail.
	settingFlag = plaintext.LazyRegexp(`^[-+][A-Za-z]*[oO][A-Za-z]*$`)
	// These read their whole command line, or hand it to a shell.
	wholeLine = plaintext.LazyRegexp(`(?i)^(ssh|cmd|powershell|pwsh)(\.exe)?$|\.(bat|cmd)$`)
	// An interpreter takes its code after an option such as -c or -e, and awk as its first operand.
	interpreter = plaintext.LazyRegexp(`(?i)^(python|pypy|node|bun|deno|perl|ruby|php|lua|Rscript|osascript)[\d.]*(\.exe)?$`)
	codeFlag    = plaintext.LazyRegexp(`^(-[A-Za-z]{0,3}[ceE]|-[pr]|--eval|--print|eval)$`)
	withCode    = plaintext.LazyRegexp(`^(-[ceE]|--eval=|--print=)`)
	awk         = plaintext.LazyRegexp(`(?i)^[gmn]?awk(\.exe)?$`)
)

// isScript reports whether a shell or an interpreter will read the word at index i as code.
func isScript(command []string, i int) bool {
	for at, word := range command[:i] {
		program, between := filepath.Base(word), command[at+1:i]
		switch {
		case wholeLine().MatchString(program),
			shell().MatchString(program) && awaitScript(between),
			interpreter().MatchString(program) && awaitCode(between, command[i]),
			awk().MatchString(program) && awaitAwkProgram(between, command[i]),
			byOption().MatchString(program) && (awaitScript(between) || withScript().MatchString(command[i])):
			return true
		}
	}
	return false
}

// awaitScript reports whether a shell's arguments have a -c, and only options after it.
func awaitScript(args []string) bool {
	flag := slices.IndexFunc(args, scriptFlag().MatchString)
	if flag < 0 {
		return false
	}
	for i := flag + 1; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") && !strings.HasPrefix(args[i], "+") && !settingFlag().MatchString(args[i-1]) {
			return false
		}
	}
	return true
}

// awaitCode reports whether a word is an interpreter's code. After a script's name, the options are that script's.
func awaitCode(args []string, word string) bool {
	for i, arg := range args {
		isValue := i > 0 && strings.HasPrefix(args[i-1], "-") && args[i-1] != "-m" && !strings.Contains(arg, ".")
		if !strings.HasPrefix(arg, "-") && !isValue && arg != "eval" {
			return false
		}
	}
	return withCode().MatchString(word) || len(args) > 0 && codeFlag().MatchString(args[len(args)-1])
}

// awaitAwkProgram reports whether a word is awk's first operand, and no file holds the program.
func awaitAwkProgram(args []string, word string) bool {
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "-v" || args[i] == "-F":
			if i++; i == len(args) {
				return false
			}
		case args[i] == "-f" || !strings.HasPrefix(args[i], "-"):
			return false
		}
	}
	return !strings.HasPrefix(word, "-")
}
