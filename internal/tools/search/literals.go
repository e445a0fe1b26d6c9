package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// literals are texts of which every match contains at least one.
type literals struct {
	texts []string
	// folded is set if the case of an ASCII letter in them may differ from the match's.
	folded bool
}

// maxLiterals bounds the alternatives that are worth looking for.
const maxLiterals = 100

// required returns the best literals that it can prove for an expression. There may be none.
func required(re *syntax.Regexp) (best literals) {
	switch {
	case re.Op == syntax.OpLiteral:
		return longestRun(re.Rune, re.Flags&syntax.FoldCase != 0)
	case re.Op == syntax.OpAlternate:
		for _, sub := range re.Sub {
			branch := required(sub)
			best = literals{append(best.texts, branch.texts...), best.folded || branch.folded}
			if branch.shortest() == 0 || len(best.texts) > maxLiterals {
				return literals{}
			}
		}
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		for _, sub := range re.Sub {
			part := required(sub)
			if part.needLineEnd() {
				return part
			}
			if part.shortest() > best.shortest() {
				best = part
			}
		}
	}
	return best
}

// longestRun returns the longest part of a literal whose bytes a match has too, but for ASCII case.
func longestRun(runes []rune, folded bool) literals {
	varies := func(r rune) bool {
		return r == utf8.RuneError || folded && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}
	var longest string
	for run := range strings.FieldsFuncSeq(string(runes), varies) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return literals{[]string{longest}, folded}
}

func (l literals) shortest() int {
	if len(l.texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(l.texts, func(a, b string) int { return len(a) - len(b) }))
}

func (l literals) needLineEnd() bool {
	return len(l.texts) > 0 && !slices.ContainsFunc(l.texts, func(text string) bool { return !strings.Contains(text, "\n") })
}

// finder returns a function that gives an offset within the first line that may have one of the literals,
// or -1. It returns nil if they are so short that most lines have them.
func (l literals) finder() func(text []byte) int {
	const worthSampling = 6 // below this, one exact text is found sooner by its first byte
	switch shortest := l.shortest(); {
	case shortest < 3:
		return nil
	case shortest < worthSampling && len(l.texts) == 1 && !l.folded:
		literal := []byte(l.texts[0])
		return func(text []byte) int { return bytes.Index(text, literal) }
	default:
		return newSampler(l).index
	}
}
