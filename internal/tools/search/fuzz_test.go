package search

import "testing"

func FuzzMatcherAgreesWithRegexp(f *testing.F) {
	f.Add(`^a.c$`, "x\r\naéc\r\n")
	f.Add(`(?i)k\b|^$`, "x\n\nK")
	f.Add(`(abc)+\x{fffd}`, "abc\nabc\xff")
	f.Add(`[^a]*b{2,3}`, "ab\nabb")
	f.Add(`(?i)asks|basket`, "as\nba\u017f\u212aet")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		e, err := compile(pattern)
		if err != nil {
			return
		}
		want := firstMatch(e.exact, []byte(text))
		if got := e.matcher().next([]byte(text)); got != want {
			t.Errorf("got the line at %d, want that at %d", got, want)
		}
	})
}
