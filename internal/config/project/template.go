package project

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/words"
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

var (
	placeholder = regexp.MustCompile(`\\\$|\$(?:([1-9]\d?)(\d*)|\{([1-9]\d?)\}|\{@:(\d{1,4})(?::(\d{1,4}))?\}|(\+|@|ARGUMENTS\b|\{@\}|\{ARGUMENTS\}))`)
	fence       = regexp.MustCompile("^(?:[ \t>]|[-*+] |[0-9]+[.)] )*(```+|~~~+)(.*)")
	backticks   = regexp.MustCompile("`+")
)

// Parse finds the placeholders that stand outside code.
func Parse(text string) (t Template) {
	var (
		open      string // the fence of the block that we are in
		paragraph strings.Builder
	)
	flush := func() {
		t.addParagraph(paragraph.String())
		paragraph.Reset()
	}
	for line := range strings.Lines(text) {
		match := fence.FindStringSubmatch(line)
		switch {
		case open != "":
			if bare := strings.Trim(line, " \t>\n"); strings.HasPrefix(bare, open) && strings.Trim(bare, open[:1]) == "" {
				open = ""
			}
		case match != nil && (match[1][0] == '~' || !strings.Contains(match[2], "`")):
			flush()
			open = match[1]
		default:
			paragraph.WriteString(line)
			if strings.TrimSpace(line) == "" {
				flush()
			}
			continue
		}
		t.pieces = append(t.pieces, piece{text: line})
	}
	flush()
	return t
}

// addParagraph leaves inline code alone: a run of backticks up to the next of its length.
func (t *Template) addParagraph(text string) {
	runs, done := backticks.FindAllStringIndex(text, -1), 0
	for i := 0; i < len(runs); i++ {
		for j := i + 1; j < len(runs); j++ {
			if runs[j][1]-runs[j][0] == runs[i][1]-runs[i][0] {
				t.addProse(text[done:runs[i][0]])
				t.pieces = append(t.pieces, piece{text: text[runs[i][0]:runs[j][1]]})
				done, i = runs[j][1], j
				break
			}
		}
	}
	t.addProse(text[done:])
}

func (t *Template) addProse(text string) {
	for {
		at := placeholder.FindStringIndex(text)
		if at == nil {
			t.pieces = append(t.pieces, piece{text: text})
			return
		}
		t.pieces = append(t.pieces, piece{text: text[:at[0]]}, t.place(placeholder.FindStringSubmatch(text)))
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

// Expand fills the arguments in, once. If it has no place for any, they follow it.
func (t Template) Expand(args []words.Word) string {
	var b strings.Builder
	for _, p := range t.pieces {
		rest := args[min(p.from, len(args)):]
		if p.count == 1 && len(rest) > 0 {
			b.WriteString(rest[0].Text)
		} else {
			b.WriteString(p.text + words.Join(rest[:min(p.count, len(rest))]))
		}
	}
	if t.Needs == 0 && !t.open && len(args) > 0 {
		b.WriteString("\n\n" + words.Join(args))
	}
	return b.String()
}
