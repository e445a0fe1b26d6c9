package redact

import (
	"regexp"
	"strconv"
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

// Visible escapes, as Go does, every character that could hide or reorder a part of s. That includes
// Unicode's line separators, which end a comment in YAML.
func Visible(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		text := s[:size]
		if control(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || !utf8.ValidString(text) {
			text = strings.Trim(strconv.Quote(text), `"`)
		}
		out.WriteString(text)
		s = s[size:]
	}
	return out.String()
}

// control includes the bidirectional overrides, which make a command read as another.
func control(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// QuoteIfUnsafe keeps a name in a prompt from ending its line, or the tag around it.
func QuoteIfUnsafe(name string) string {
	if strings.ContainsAny(name, "<\n") || Visible(name) != name {
		return strings.ReplaceAll(strconv.Quote(name), "<", `\x3c`)
	}
	return name
}
