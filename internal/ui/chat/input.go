package chat

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

const (
	maxInput   = 100_000 // characters
	maxHistory = 500     // messages
)

// An inputBox holds the text that is being typed, and the history of earlier messages.
//
// It is not the textarea of Bubbles, which turns pasted tabs into spaces, and whose clipboard
// package searches $PATH five times at the launch of every command.
type inputBox struct {
	text   []rune
	cursor int

	history []string
	// back is how many messages ago the text was sent. If not zero, draft is the unsent one.
	back  int
	draft string
}

func (e *inputBox) set(text string) {
	e.text = printable(text)
	e.cursor = len(e.text)
}

// take returns the text, and empties the box.
func (e *inputBox) take() string {
	text := string(e.text)
	e.set("")
	e.back = 0
	return text
}

func (e *inputBox) remember(text string) {
	if len(text) > 4*maxInput || text == "" || len(e.history) > 0 && e.history[len(e.history)-1] == text {
		return
	}
	e.history = append(e.history, text)
	e.history = e.history[max(len(e.history)-maxHistory, 0):]
}

func (e *inputBox) recall(back int) {
	if back < 0 || back > len(e.history) || back == e.back {
		return
	}
	if e.back == 0 {
		e.draft = string(e.text)
	}
	e.back = back
	if back == 0 {
		e.set(e.draft)
	} else {
		e.set(e.history[len(e.history)-back])
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func printable(text string) []rune {
	return slices.DeleteFunc([]rune(lineEnds.Replace(text)), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

func (e *inputBox) insert(text string) error {
	added := printable(text)
	if len(e.text)+len(added) > maxInput {
		return fmt.Errorf("that was left out, since a message has at most %d characters; name a file in it instead", maxInput)
	}
	e.text = slices.Insert(e.text, e.cursor, added...)
	e.cursor += len(added)
	return nil
}

func (e *inputBox) press(key tea.KeyPressMsg) error {
	switch key.String() {
	case "ctrl+j", "alt+enter", "shift+enter":
		return e.insert("\n")
	case "left", "ctrl+b":
		e.cursor = max(e.cursor-1, 0)
	case "right", "ctrl+f":
		e.cursor = min(e.cursor+1, len(e.text))
	case "alt+left", "ctrl+left", "alt+b":
		e.cursor = e.wordStart()
	case "alt+right", "ctrl+right", "alt+f":
		e.cursor = e.wordEnd()
	case "home", "ctrl+a":
		e.cursor = e.lineStart(e.cursor)
	case "end", "ctrl+e":
		e.cursor = e.lineEnd(e.cursor)
	case "up", "ctrl+p":
		e.up()
	case "down", "ctrl+n":
		e.down()
	case "backspace", "shift+backspace", "ctrl+h":
		e.cut(max(e.cursor-1, 0), e.cursor)
	case "delete", "ctrl+d":
		e.cut(e.cursor, min(e.cursor+1, len(e.text)))
	case "ctrl+w", "alt+backspace":
		e.cut(e.wordStart(), e.cursor)
	case "ctrl+u":
		e.cut(e.lineStart(e.cursor), e.cursor)
	case "ctrl+k":
		e.cut(e.cursor, e.lineEnd(e.cursor))
	default:
		return e.insert(key.Text)
	}
	return nil
}

// continueLine turns a backslash before the cursor into a new line, if there is one.
func (e *inputBox) continueLine() bool {
	if e.cursor == 0 || e.text[e.cursor-1] != '\\' {
		return false
	}
	e.text[e.cursor-1] = '\n'
	return true
}

func (e *inputBox) cut(from, to int) {
	e.text = slices.Delete(e.text, from, to)
	e.cursor = from
}

func (e *inputBox) up() {
	start := e.lineStart(e.cursor)
	if start == 0 {
		e.recall(e.back + 1)
		return
	}
	e.cursor = min(e.lineStart(start-1)+e.cursor-start, start-1)
}

func (e *inputBox) down() {
	end := e.lineEnd(e.cursor)
	if end == len(e.text) {
		e.recall(e.back - 1)
		return
	}
	e.cursor = min(end+1+e.cursor-e.lineStart(e.cursor), e.lineEnd(end+1))
}

func (e *inputBox) lineStart(at int) int { return e.backOver(at, inLine) }
func (e *inputBox) lineEnd(at int) int   { return e.forwardOver(at, inLine) }
func (e *inputBox) wordStart() int       { return e.backOver(e.backOver(e.cursor, unicode.IsSpace), inWord) }
func (e *inputBox) wordEnd() int {
	return e.forwardOver(e.forwardOver(e.cursor, unicode.IsSpace), inWord)
}

func inLine(r rune) bool { return r != '\n' }
func inWord(r rune) bool { return !unicode.IsSpace(r) }

func (e *inputBox) backOver(at int, passes func(rune) bool) int {
	for at > 0 && passes(e.text[at-1]) {
		at--
	}
	return at
}

func (e *inputBox) forwardOver(at int, passes func(rune) bool) int {
	for at < len(e.text) && passes(e.text[at]) {
		at++
	}
	return at
}

// view returns at most height rows around the cursor, and the cursor's place in them.
// mark starts the first row, and is two cells wide.
func (e *inputBox) view(mark string, width, height int) (rows []string, x, y int) {
	const indent = "  "
	row, used := []byte(mark), len(indent)
	endRow := func() {
		rows = append(rows, string(row))
		row, used = []byte(indent), len(indent)
	}
	for i, r := range append(slices.Clone(e.text), '\n') {
		cell := spacing.Replace(string(r))
		cells := ansi.StringWidth(cell)
		if used+cells > width {
			endRow()
		}
		if i == e.cursor {
			x, y = used, len(rows)
		}
		if r == '\n' {
			endRow()
		} else {
			row, used = append(row, cell...), used+cells
		}
	}
	top := max(y-height+1, 0)
	return rows[top:min(top+height, len(rows))], x, y - top
}
