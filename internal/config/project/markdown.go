package project

import (
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// A span is a stretch of Markdown: prose, or code with its backticks.
type span struct {
	text string
	code bool
}

var (
	fence     = plaintext.LazyRegexp("^(?:[ \t>]|[-*+] |[0-9]+[.)] )*(```+|~~~+)(.*)")
	backticks = plaintext.LazyRegexp("`+")
)

// spans splits a text into prose and code.
func spans(text string) (all []span) {
	var (
		open      string // the fence of the block that we are in
		paragraph strings.Builder
	)
	flush := func() {
		all = append(all, inlineSpans(paragraph.String())...)
		paragraph.Reset()
	}
	for line := range strings.Lines(text) {
		match := fence().FindStringSubmatch(line)
		switch {
		case open != "":
			if bare := strings.Trim(line, " \t>\n"); strings.HasPrefix(bare, open) && strings.Trim(bare, open[:1]) == "" {
				open = ""
			}
		case match != nil && (match[1][0] == '~' || !strings.Contains(match[2], "`")):
			flush()
			open = match[1]
		default:
			paragraph.WriteString(line)
			if strings.TrimSpace(line) == "" {
				flush()
			}
			continue
		}
		all = append(all, span{line, true})
	}
	flush()
	return all
}

// inlineSpans treats as code a run of backticks up to the next run of the same length.
func inlineSpans(text string) (all []span) {
	runs, done := backticks().FindAllStringIndex(text, -1), 0
	for i := 0; i < len(runs); i++ {
		for j := i + 1; j < len(runs); j++ {
			if runs[j][1]-runs[j][0] == runs[i][1]-runs[i][0] {
				all = append(all, span{text[done:runs[i][0]], false}, span{text[runs[i][0]:runs[j][1]], true})
				done, i = runs[j][1], j
				break
			}
		}
	}
	return append(all, span{text[done:], false})
}
