package proc

import (
	"fmt"
	"regexp"
	"strings"
)

// isBatch reports whether Windows would hand a program to cmd.exe.
func isBatch(program string) bool {
	name := strings.ToLower(strings.TrimRight(program, ". ")) // Windows ignores those
	return strings.HasSuffix(name, ".cmd") || strings.HasSuffix(name, ".bat")
}

// batchLine returns the command line on which cmd.exe runs a batch file with just these
// arguments. The usual quoting is not cmd.exe's: it loses a path with a space, runs what
// follows an &, and expands %NAME%.
func batchLine(program string, args []string) (string, error) {
	words := make([]string, 0, 1+len(args))
	for _, word := range append([]string{program}, args...) {
		if strings.ContainsAny(word, "\r\n") {
			return "", fmt.Errorf("%s is a batch file, which cannot be given a line break", program)
		}
		words = append(words, batchWord(word))
	}
	// /s strips the outer quotes and no others, and /v:off leaves ! alone.
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}

var (
	plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)
	// Backslashes before a quote would escape it for the program that the batch file starts.
	beforeQuote = regexp.MustCompile(`(\\+)("|$)`)
)

func batchWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	word = beforeQuote.ReplaceAllString(word, "$1$1$2")
	// Nothing escapes a percent sign on a command line. Following it with an empty substring of a variable
	// keeps it from starting a variable's name.
	return `"` + strings.NewReplacer(`"`, `""`, "%", "%%cd:~,%").Replace(word) + `"`
}
