package view

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/belay/belay/session"
)

// A DiffLine is a line of a change, escaped as by [Escape].
type DiffLine struct {
	// Sign is '+', '-' or ' '. It is zero for the gap between two parts of a change.
	Sign byte
	// Number is the line's in the file: before the change for '-', else after it.
	Number int
	Text   string
}

func (l DiffLine) String() string {
	if l.Sign == 0 {
		return "    ⋮"
	}
	return fmt.Sprintf("%5d %c %s", l.Number, l.Sign, l.Text)
}

// DiffLines returns a change with three lines around each part of it.
func DiffLines(d session.Diff) []DiffLine {
	var lines []DiffLine
	for i, hunk := range unified(d).Hunks {
		if i > 0 {
			lines = append(lines, DiffLine{})
		}
		before, after := hunk.FromLine, hunk.ToLine
		for _, l := range hunk.Lines {
			line := DiffLine{Sign: ' ', Number: after, Text: Escape(strings.TrimSuffix(strings.TrimSuffix(l.Content, "\n"), "\r"))}
			switch l.Kind {
			case udiff.Delete:
				line.Sign, line.Number = '-', before
				before++
			case udiff.Insert:
				line.Sign = '+'
				after++
			case udiff.Equal:
				before++
				after++
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// Diff writes a change that the user is asked about as a unified diff.
func Diff(d session.Diff) string {
	return Escape(strings.ReplaceAll(unified(d).String(), "\r\n", "\n"))
}

// unified numbers its hunks as the file does, of which d may hold only a part.
func unified(d session.Diff) udiff.UnifiedDiff {
	u, _ := udiff.ToUnifiedDiff(d.Path, d.Path, d.Old, udiff.Lines(d.Old, d.New), udiff.DefaultContextLines) // the edits are its own
	same := 0
	for same < min(len(d.Old), len(d.New)) && d.Old[same] == d.New[same] {
		same++
	}
	skipped := max(d.Line-1-strings.Count(d.Old[:same], "\n"), 0)
	grown := 0
	for _, hunk := range u.Hunks {
		hunk.FromLine += skipped
		hunk.ToLine = hunk.FromLine + grown
		for _, l := range hunk.Lines {
			switch l.Kind {
			case udiff.Insert:
				grown++
			case udiff.Delete:
				grown--
			case udiff.Equal:
			}
		}
	}
	return u
}

// CountLines returns how many lines a change adds, and how many it removes.
func CountLines(d session.Diff) (added, removed int) {
	for _, hunk := range unified(d).Hunks {
		for _, l := range hunk.Lines {
			switch l.Kind {
			case udiff.Insert:
				added++
			case udiff.Delete:
				removed++
			case udiff.Equal:
			}
		}
	}
	return added, removed
}
