package project

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// A Template is a command's text, with places for its arguments.
type Template struct {
	pieces []piece
	// Needs is how many arguments it must have.
	Needs int
	open  bool // it takes any number
}

// A piece is text, or else count arguments from the index from.
type piece struct {
	text        string
	from, count int
}

var placeholder = plaintext.LazyRegexp(`\\\$|\$(?:([1-9]\d?)(\d*)|\{([1-9]\d?)\}|\{@:(\d{1,4})(?::(\d{1,4}))?\}|(\+|@|ARGUMENTS\b|\{@\}|\{ARGUMENTS\}))`)

// Parse finds the placeholders that stand outside code.
func Parse(text string) (t Template) {
	for _, s := range spans(text) {
		if s.code {
			t.pieces = append(t.pieces, piece{text: s.text})
		} else {
			t.addProse(s.text)
		}
	}
	return t
}

func (t *Template) addProse(text string) {
	for {
		at := placeholder().FindStringIndex(text)
		if at == nil {
			t.pieces = append(t.pieces, piece{text: text})
			return
		}
		t.pieces = append(t.pieces, piece{text: text[:at[0]]}, t.place(placeholder().FindStringSubmatch(text)))
		text = text[at[1]:]
	}
}

func (t *Template) place(match []string) piece {
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n } // none is 0
	switch single := number(cmp.Or(match[1], match[3])); {
	case match[0] == `\$`:
		return piece{text: "$"}
	case match[2] != "": // a price
		return piece{text: match[0]}
	case single > 0:
		t.Needs = max(t.Needs, single)
		return piece{from: single - 1, count: 1}
	case match[6] == "+":
		t.Needs = max(t.Needs, 1)
	}
	t.open = true
	p := piece{from: max(number(match[4])-1, 0), count: math.MaxInt32}
	if match[5] != "" {
		p.count = number(match[5])
	}
	return p
}

// Hint describes the arguments, for a command whose author has not.
func (t Template) Hint() string {
	var hints []string
	for n := range t.Needs {
		hints = append(hints, fmt.Sprintf("<arg%d>", n+1))
	}
	if t.open {
		hints = append(hints, "[...]")
	}
	return strings.Join(hints, " ")
}

// Expand fills the arguments in, in one pass. If the template has no placeholder, they are appended.
func (t Template) Expand(args []plaintext.Word) string {
	var b strings.Builder
	for _, p := range t.pieces {
		rest := args[min(p.from, len(args)):]
		if p.count == 1 && len(rest) > 0 {
			b.WriteString(rest[0].Text)
		} else {
			b.WriteString(p.text + plaintext.JoinWords(rest[:min(p.count, len(rest))]))
		}
	}
	if t.Needs == 0 && !t.open && len(args) > 0 {
		b.WriteString("\n\n" + plaintext.JoinWords(args))
	}
	return b.String()
}
