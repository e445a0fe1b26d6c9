package textedit

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	udiff "github.com/aymanbagabas/go-udiff"
)

// IsUnique reports whether text has old in just one place, exactly but for line ends.
func IsUnique(ctx context.Context, text, old string) bool {
	return len(findFolded(ctx, text, old, lineEnds)) == 1
}

// A Range is lines of a text, from 1. Where lines were only removed, Last is the line
// before them, and First the one after.
type Range struct{ First, Last int }

func (r Range) String() string {
	switch {
	case r.Last < r.First:
		return fmt.Sprintf("removed before line %d", r.First)
	case r.Last == r.First:
		return fmt.Sprintf("line %d", r.First)
	}
	return fmt.Sprintf("lines %d to %d", r.First, r.Last)
}

// ChangedLines returns the lines of after that differ from before.
func ChangedLines(before, after string) (ranges []Range) {
	line, done := 1, 0
	for _, edit := range udiff.Lines(before, after) {
		line += strings.Count(before[done:edit.Start], "\n")
		added := strings.Count(strings.TrimSuffix(edit.New, "\n"), "\n") + min(len(edit.New), 1)
		if n := len(ranges); n > 0 && ranges[n-1].Last+1 == line {
			ranges[n-1].Last += added
		} else {
			ranges = append(ranges, Range{line, line + added - 1})
		}
		line, done = line+added, edit.End
	}
	return ranges
}

// Likeness says how alike two short texts are, from 0 to about 1.
func Likeness(a, b string) float64 { return likeness(bigrams(a), b) }

// PlainPunctuation replaces typographic quotes, dashes and spaces with plain ones.
func PlainPunctuation(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '\n' || r > unicode.MaxASCII }) {
		return strings.TrimRight(text, " \t") // the usual case, which a patch meets for each line of a file
	}
	plain, _ := fold(text, punctuation)
	return plain
}
