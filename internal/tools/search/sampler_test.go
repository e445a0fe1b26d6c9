package search

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLiteralsLoseNoMatch(t *testing.T) {
	word := rapid.StringMatching(`[abks_é世]{3,14}`)
	recase := []*strings.Replacer{
		strings.NewReplacer(), strings.NewReplacer("a", "A", "k", "K"), strings.NewReplacer("é", "É"),
		strings.NewReplacer("k", "\u212a"), strings.NewReplacer("s", "\u017f"), strings.NewReplacer("b", "\n"),
	}
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 3).Draw(t, "words")
		pattern := rapid.SampledFrom([]string{"", "(?i)", "^x*|", "x?"}).Draw(t, "start") + strings.Join(words, "|")
		e, err := compile(pattern)
		must(t, err)
		for _, r := range recase {
			line := r.Replace(rapid.SampledFrom(words).Draw(t, "word"))
			end := rapid.SampledFrom([]string{"", "\n", "\n" + words[0]}).Draw(t, "end")
			for _, before := range []int{0, piece - 20} {
				for shift := range 24 {
					text := []byte(strings.Repeat("-", before+shift) + "\n" + line + end)
					if got, want := e.matcher().next(text), firstMatch(e.exact, text); got != want {
						t.Fatalf("%q after %d bytes: got %d; want %d", line+end, before+shift, got, want)
					}
				}
			}
		}
	})
}

func firstMatch(exact *regexp.Regexp, text []byte) int {
	for rest := text; len(rest) > 0; {
		line, after := cutLine(rest)
		if exact.Match(line) {
			return len(text) - len(rest)
		}
		rest = after
	}
	return -1
}

func TestOnlyAPatternThatNeedsALineEndIsRefused(t *testing.T) {
	for pattern, refused := range map[string]bool{`a\nb`: true, `(?i)a\nb`: true, `a\n.longer`: true, `a\nb|c\nd`: true, `a\nb|cd`: false, `a\n?`: false} {
		if _, err := compile(pattern); (err != nil) != refused {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
