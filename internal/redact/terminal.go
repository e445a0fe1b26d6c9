package redact

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var escape = regexp.MustCompile(`(\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]` + // colours, cursor movement
	`|\x1b[\]PX^_][^\x07\x1b\n]*(\x07|\x1b\\)` + // titles, links, the clipboard
	`|\x1b[ -/]*[0-~]`)

// Terminal returns s without escape sequences, and without control characters
// other than newline and tab, so that printing it cannot drive the terminal.
func Terminal(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, control) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if control(r) {
			return -1
		}
		return r
	}, escape.ReplaceAllLiteralString(s, ""))
}

// control includes the bidirectional overrides, which make a command read as another.
func control(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}
