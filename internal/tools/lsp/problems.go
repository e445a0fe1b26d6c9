package lsp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

const (
	// maxShown is how many errors the model gets for one edit.
	maxShown = 20
	// maxMessageText is how many characters of a server's message are shown.
	maxMessageText = 300
)

// A Problem is an error in a file. Line and Column count from 1, in characters.
type Problem struct {
	Path         string
	Line, Column int
	Message      string
}

var (
	lineEnd = plaintext.LazyRegexp(`\r\n?|\n`)
	// lineNumber is a place within a message, as in "first declared on line 12".
	lineNumber = plaintext.LazyRegexp(`(?i)(\bline |\.\w+:)\d+(:\d+)?`)
)

// A finding is an error, and the text of its line.
type finding struct {
	diagnostic
	line string
}

func findings(diagnostics []diagnostic, text string) (all []finding) {
	lines := lineEnd().Split(text, -1)
	for _, d := range diagnostics {
		if d.isError() {
			d.Range.Start.Line = min(max(d.Range.Start.Line, 0), len(lines)-1)
			all = append(all, finding{d, lines[d.Range.Start.Line]})
		}
	}
	return all
}

func (f finding) what() string {
	return string(f.Code) + "\x00" + lineNumber().ReplaceAllString(f.Message, "$1")
}

func (f finding) whatAndWhere() string { return f.what() + "\x00" + strings.TrimSpace(f.line) }

// newErrors pairs each old error with a current one, and returns the unpaired ones. Errors on identical
// lines are paired first, so that of two similar errors the added one is reported.
func newErrors(c Change, before, after []diagnostic) (problems []Problem) {
	old, now := unpaired(findings(before, c.Before), findings(after, c.After), finding.whatAndWhere)
	_, now = unpaired(old, now, finding.what)
	for _, f := range now {
		problems = append(problems, Problem{c.Path, f.Range.Start.Line + 1, column(f.line, f.Range.Start.Character), f.Message})
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return problems
}

func unpaired(old, now []finding, key func(finding) string) (oldLeft, nowLeft []finding) {
	waiting := map[string][]finding{}
	for _, f := range old {
		waiting[key(f)] = append(waiting[key(f)], f)
	}
	for _, f := range now {
		if k := key(f); len(waiting[k]) > 0 {
			waiting[k] = waiting[k][1:]
		} else {
			nowLeft = append(nowLeft, f)
		}
	}
	for _, left := range waiting {
		oldLeft = append(oldLeft, left...)
	}
	return oldLeft, nowLeft
}

// column turns an offset in UTF-16 units into a character's number.
func column(line string, units int) int {
	n := 1
	for _, r := range line {
		units -= utf16.RuneLen(r)
		if units < 0 {
			break
		}
		n++
	}
	return n
}

// Describe returns problems as the model reads them, with paths as seen from dir.
// It is empty for none: a server that found nothing has not proved the code right.
func Describe(dir string, problems []Problem) string {
	if len(problems) == 0 {
		return ""
	}
	lines := []string{"New errors, from the language server:"}
	for _, p := range problems[:min(len(problems), maxShown)] {
		message := plaintext.Line(redact.String(redact.Mask(redact.Terminal(p.Message))), maxMessageText)
		lines = append(lines, fmt.Sprintf("%s:%d:%d: %s", paths.Short(dir, p.Path), p.Line, p.Column, message))
	}
	if more := len(problems) - maxShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}
