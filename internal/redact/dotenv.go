package redact

import (
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/belay/belay/internal/plaintext"
)

// LearnDotenv has [Mask] hide the secrets in the text of a .env file or an .envrc.
func LearnDotenv(text string) {
	variables := assignmentsIn(text)
	// A password that is also the name of the database or the user is all over the project.
	reach := func(name, value string) reach {
		if !strings.ContainsAny(value, "0123456789") && slices.ContainsFunc(variables, func(v assignment) bool {
			return v.value == value && !isSecret(v.name, value)
		}) {
			return max(besideNameOrAlone, reachOfVariable(name, value))
		}
		return reachInDotenv(name, value)
	}
	for _, v := range variables {
		learnVariable(v.name, v.value, reach)
	}
}

type assignment struct{ name, value string }

var (
	// assignmentStart also matches a line that is commented out, since its key may still be valid.
	assignmentStart = plaintext.LazyRegexp(`(?m)^[\x{feff} \t]*(?:(?:#+[ \t]*)?(?:export[ \t]+)?([\w.-]+)[ \t]*=|([\w.-]+):[ \t])[ \t]*`)
	endComment      = plaintext.LazyRegexp(`(^|\s+)#.*`)
	backquoted      = plaintext.LazyRegexp("^`[^`]*`")
	// computed matches a value that comes from other variables or from a command.
	computed = plaintext.LazyRegexp(`^\$[A-Z_]+$|^\$[{(].*[})]$`)
)

// assignmentsIn returns each value as it is written, and as a program gets it if that differs.
// The library gets one assignment at a time, because it gives up at the first line that it does not know.
func assignmentsIn(text string) (found []assignment) {
	done := 0
	for _, at := range assignmentStart().FindAllStringSubmatchIndex(text, -1) {
		if at[0] < done {
			continue
		}
		name, rest := text[max(at[2], at[4]):max(at[3], at[5])], text[at[1]:]
		written := quotedValue().FindString(rest) + backquoted().FindString(rest)
		var value string
		if written != "" {
			value = written[1 : len(written)-1]
		} else {
			written = endComment().ReplaceAllString(restOfLine().FindString(rest), "")
			value = strings.TrimSpace(written)
		}
		if !strings.Contains(value, "\n") || strings.Contains(value, "-----BEGIN") {
			done = at[1] + len(written) // otherwise the quote may be one that was never closed
		}
		if computed().MatchString(value) {
			continue
		}
		found = append(found, assignment{name, value})
		if strings.Contains(value, `\`) {
			parsed, _ := godotenv.Unmarshal("A=" + written) // it is known as it is written anyway
			found = append(found, assignment{name, parsed["A"]})
		}
	}
	return found
}
