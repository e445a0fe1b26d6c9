package search

import (
	"bytes"
	"testing"
)

func FuzzMatcherAgreesWithRegexp(f *testing.F) {
	f.Add(`^a.c$`, "x\r\naéc\r\n")
	f.Add(`(?i)k\b|^$`, "x\n\nK")
	f.Add(`(abc)+\x{fffd}`, "abc\nabc\xff")
	f.Add(`[^a]*b{2,3}`, "ab\nabb")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		e, err := compile(pattern)
		if err != nil {
			return
		}
		want, at := -1, 0
		for whole := range bytes.Lines([]byte(text)) {
			if line, _ := cutLine(whole); e.exact.Match(line) {
				want = at
				break
			}
			at += len(whole)
		}
		if got := e.matcher().next([]byte(text)); got != want {
			t.Errorf("got the line at %d, want that at %d", got, want)
		}
	})
}
