// Package markdown draws Markdown in a terminal while it streams. It decides on each line as that ends, since
// a line in the scrollback cannot be changed. Only a table waits for its last row.
package markdown

import (
	"os"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/ui/view"
)

// A Block is a finished piece of a text.
type Block interface {
	// Rows draws it in at most width cells. They hold no escape sequence but its own styles.
	Rows(width int) []string
}

// A Stream turns a text into blocks as it arrives. The zero value is ready.
type Stream struct {
	// partial is the last line, until its line break arrives.
	partial []byte
	// fence is the mark that has opened the current code block, if any.
	fence, language string
	inList          bool
	// table has the lines of the current table. A single one may yet turn out to be none.
	table []string
}

// Render returns the blocks of a whole text.
func Render(text string) []Block {
	var s Stream
	return append(s.Write(text), s.Flush()...)
}

// Write returns the blocks that the text has finished.
func (s *Stream) Write(text string) (blocks []Block) {
	finished, rest, endsLine := strings.CutLast(text, "\n")
	if !endsLine {
		s.partial = append(s.partial, text...)
		return nil
	}
	for line := range strings.SplitSeq(view.Clean(string(s.partial)+finished), "\n") {
		blocks = append(blocks, s.take(strings.ReplaceAll(line, "\t", "    "))...)
	}
	s.partial = []byte(rest)
	return blocks
}

// Drain returns what is unfinished, so that something else can be printed. A code block stays open.
func (s *Stream) Drain() (blocks []Block) {
	if len(s.partial) > 0 {
		blocks = s.Write("\n")
	}
	return append(blocks, s.endTable()...)
}

// Flush ends the text, and returns its last blocks.
func (s *Stream) Flush() []Block {
	blocks := s.Drain()
	*s = Stream{}
	return blocks
}

// Preview returns what is unfinished, as it would look if the text ended here.
func (s *Stream) Preview() []Block {
	const enough = 16 << 10 // bytes, which fill any screen
	ended := *s
	ended.partial, ended.table = s.partial[max(len(s.partial)-enough, 0):], slices.Clone(s.table)
	return ended.Drain()
}

var (
	fenceLine = plaintext.LazyRegexp("^( *)(`{3,}|~{3,}) *([^`]*)$")
	heading   = plaintext.LazyRegexp(`^ {0,3}(#{1,6}) +(.*?)( +#+)? *$`)
	ruleLine  = plaintext.LazyRegexp(`^ {0,3}((- *){3,}|(\* *){3,}|(_ *){3,}|={3,})$`)
	listItem  = plaintext.LazyRegexp(`^( *)([-*+]|\d{1,9}[.)]) +`)
	quotation = plaintext.LazyRegexp(`^( *)((?:> ?)+)`)
)

// take returns the blocks that a line finishes.
func (s *Stream) take(text string) []Block {
	if s.fence != "" {
		return []Block{s.code(text)}
	}
	if s.continuesTable(text) {
		s.table = append(s.table, text)
		return s.splitLongTable()
	}
	blocks := s.endTable()
	if strings.Contains(text, "|") && !fenceLine().MatchString(text) {
		s.table = []string{text}
		return blocks
	}
	return append(blocks, s.prose(text))
}

func (s *Stream) code(text string) Block {
	mark := strings.TrimSpace(text)
	if strings.HasPrefix(mark, s.fence) && strings.Trim(mark, s.fence[:1]) == "" {
		s.fence = ""
		return verbatim{indentOf(text) + "───", faint}
	}
	if s.language == "diff" && text != "" {
		return verbatim{text, map[byte]style{'+': added, '-': removed}[text[0]]}
	}
	return verbatim{text: text}
}

func (s *Stream) prose(text string) Block {
	indent := indentOf(text)
	if m := fenceLine().FindStringSubmatch(text); m != nil {
		s.fence, s.language = m[2], strings.TrimSpace(m[3])
		return verbatim{indent + strings.TrimSpace("─── "+s.language), faint}
	}
	if len(indent) >= 4 && !s.inList {
		return verbatim{text: text}
	}
	if ruleLine().MatchString(text) {
		return rule{}
	}
	if m := listItem().FindStringSubmatch(text); m != nil {
		s.inList = true
		mark := m[2]
		if len(mark) == 1 {
			mark = "•"
		}
		return paragraph{indent + mark + " ", indent + strings.Repeat(" ", ansi.StringWidth(mark)+1), inline(text[len(m[0]):], 0)}
	}
	s.inList = s.inList && (indent != "" || text == "")
	if m := heading().FindStringSubmatch(text); m != nil {
		if len(m[1]) <= 2 {
			return paragraph{text: inline(m[2], bold|underlined)}
		}
		return paragraph{text: inline(m[2], bold)}
	}
	if m := quotation().FindStringSubmatch(text); m != nil {
		bars := indent + faint.draw(strings.Repeat("│ ", strings.Count(m[2], ">")))
		return paragraph{bars, bars, inline(text[len(m[0]):], 0)}
	}
	return paragraph{indent, indent, inline(strings.TrimSpace(text), 0)}
}

func indentOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " "))] }

// A paragraph is styled text that wraps between words.
type paragraph struct {
	// first starts its first row, and others the rest. They are equally wide.
	first, others string
	text          string
}

func (p paragraph) Rows(width int) []string {
	room := width - ansi.StringWidth(p.first)
	if room < width/3 { // the indentation would leave no room
		p, room = paragraph{text: strings.TrimLeft(p.first, " ") + p.text}, width
	}
	rows := strings.Split(ansi.Hardwrap(lipgloss.Wrap(p.text, room, ""), room, true), "\n")
	prefix := p.first
	for i, row := range rows {
		rows[i], prefix = prefix+row, p.others
	}
	return rows
}

// verbatim is a line of code. Nothing is put before it, so that it can be copied.
type verbatim struct {
	text  string
	style style
}

func (v verbatim) Rows(width int) []string {
	rows := strings.Split(ansi.Hardwrap(v.text, width, true), "\n")
	for i, row := range rows {
		rows[i] = v.style.draw(row)
	}
	return rows
}

type rule struct{}

func (rule) Rows(width int) []string {
	return []string{faint.draw(strings.Repeat("─", min(width, 40)))}
}

// A style is a set of attributes of text.
type style int

const (
	bold style = 1 << iota
	italic
	underlined
	struck
	faint
	literal
	added
	removed
)

func hasColor() bool { return os.Getenv("NO_COLOR") == "" }

func (s style) draw(text string) string {
	if !hasColor() {
		s &^= literal | added | removed
	}
	if s == 0 || text == "" {
		return text
	}
	var attributes []ansi.Attr
	for i, attribute := range []ansi.Attr{ // in the order of the constants
		ansi.AttrBold, ansi.AttrItalic, ansi.AttrUnderline, ansi.AttrStrikethrough, ansi.AttrFaint,
		ansi.AttrCyanForegroundColor, ansi.AttrGreenForegroundColor, ansi.AttrRedForegroundColor,
	} {
		if s&(1<<i) != 0 {
			attributes = append(attributes, attribute)
		}
	}
	return ansi.NewStyle(attributes...).Styled(text)
}
