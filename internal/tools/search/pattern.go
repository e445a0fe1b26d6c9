package search

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
)

// An expression is a regular expression for one line, without its line end.
type expression struct {
	exact *regexp.Regexp
	prog  *syntax.Prog
	// findLiteral, unless it is nil, gives an offset within the first line that may match, or -1.
	findLiteral func(text []byte) int
}

func compile(pattern string) (*expression, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2's, and for plain text there is literal", err)
	}
	needed := required(tree)
	if needed.needLineEnd() {
		return nil, errors.New("a pattern matches within one line, so it cannot hold a line end")
	}
	e := &expression{findLiteral: needed.finder()}
	e.prog, err = syntax.Compile(tree.Simplify())
	if err == nil {
		e.exact, err = regexp.Compile(pattern)
	}
	return e, err
}

// A matcher tries an expression's cheap tests first. It is not safe for concurrent use.
type matcher struct {
	*expression
	dfa *dfa
}

func (e *expression) matcher() matcher { return matcher{e, newDFA(e.prog)} }

// next returns where the first line of text that matches starts, or -1.
func (m matcher) next(text []byte) int {
	for from := 0; from < len(text); {
		var at int
		if m.findLiteral != nil {
			at = m.findLiteral(text[from:])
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
