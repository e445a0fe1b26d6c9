package search

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// An expression is a regular expression for one line, without its line end.
type expression struct {
	exact *regexp.Regexp
	prog  *syntax.Prog
	// literal is a text that every match contains.
	literal []byte
}

func compile(pattern string) (*expression, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2's, and for plain text there is literal", err)
	}
	e := &expression{literal: []byte(required(tree))}
	if bytes.ContainsRune(e.literal, '\n') {
		return nil, errors.New("a pattern matches within one line, so it cannot hold a line end")
	}
	e.prog, err = syntax.Compile(tree.Simplify())
	if err == nil {
		e.exact, err = regexp.Compile(pattern)
	}
	return e, err
}

// required returns the longest text that it can prove is in every match.
func required(re *syntax.Regexp) (longest string) {
	switch {
	case re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase == 0 && !slices.Contains(re.Rune, utf8.RuneError):
		return string(re.Rune)
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		for _, sub := range re.Sub {
			if text := required(sub); len(text) > len(longest) || strings.Contains(text, "\n") {
				longest = text
			}
		}
	}
	return longest
}

// A matcher tries an expression's cheap tests first. It is not safe for concurrent use.
type matcher struct {
	*expression
	dfa *dfa
}

func (e *expression) matcher() matcher { return matcher{e, newDFA(e.prog)} }

// next returns where the first line of text that matches starts, or -1.
func (m matcher) next(text []byte) int {
	const worthwhile = 3 // a shorter literal is in most lines
	for from := 0; from < len(text); {
		var at int
		if len(m.literal) >= worthwhile {
			at = bytes.Index(text[from:], m.literal)
		} else {
			at = m.dfa.index(text[from:])
		}
		if at < 0 {
			break
		}
		start := bytes.LastIndexByte(text[:from+at], '\n') + 1
		line, rest := cutLine(text[start:])
		if m.dfa.index(line) >= 0 && m.exact.Match(line) {
			return start
		}
		from = len(text) - len(rest)
	}
	return -1
}

func cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte("\n"))
	return bytes.TrimSuffix(line, []byte("\r")), rest
}
