package chat

import (
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/markdown"
)

// A textStyle is how a text is drawn.
type textStyle int

const (
	plain textStyle = iota
	faint
	strong
	good
	bad
	warning
)

func (t textStyle) draw(row string) string {
	style := lipgloss.NewStyle()
	colored := os.Getenv("NO_COLOR") == ""
	switch {
	case t == faint:
		style = style.Faint(true)
	case t == strong:
		style = style.Bold(true)
	case t == good && colored:
		style = style.Foreground(lipgloss.Green)
	case t == bad && colored:
		style = style.Foreground(lipgloss.Red)
	case t == warning && colored:
		style = style.Foreground(lipgloss.Yellow)
	default:
		return row
	}
	return style.Render(row)
}

// A styledText is a text of any number of lines.
type styledText struct {
	tone textStyle
	text string
}

var spacing = strings.NewReplacer("\t", "    ", "\r", "")

// Rows breaks the text at the window's edge, and so keeps its spaces. All printed text but Markdown
// passes through here, so no escape sequence in it reaches the terminal.
func (b styledText) Rows(width int) []string {
	rows := strings.Split(ansi.Hardwrap(spacing.Replace(redact.Terminal(b.text)), width, true), "\n")
	for i, row := range rows {
		rows[i] = b.tone.draw(row)
	}
	return rows
}

// wrapped is [styledText.Rows] for sentences, which it breaks between words.
func (b styledText) wrapped(width int) []string {
	return styledText{b.tone, ansi.Wrap(spacing.Replace(redact.Terminal(b.text)), width, "")}.Rows(width)
}

// sentences is a block that is wrapped between words.
type sentences styledText

func (s sentences) Rows(width int) []string { return styledText(s).wrapped(width) }

// An entry is a term with a text beside it, or below it where that leaves too little room.
type entry struct{ term, text string }

func (e entry) Rows(width int) (rows []string) {
	first := e.term
	if ansi.StringWidth(first) > width/2 {
		rows, first = styledText{plain, strings.TrimRight(e.term, " ")}.wrapped(width), "    "
		if e.text == "" {
			return rows
		}
	}
	indent := ansi.StringWidth(first)
	for _, row := range (styledText{plain, e.text}).wrapped(width - indent) {
		rows, first = append(rows, redact.Terminal(first)+row), strings.Repeat(" ", indent)
	}
	return rows
}

// row returns the text's first line, cut to one row.
func (b styledText) row(width int) string {
	line, _, _ := strings.Cut(spacing.Replace(redact.Terminal(b.text)), "\n")
	return b.tone.draw(ansi.Truncate(line, width, "…"))
}

// A printer writes above the redrawn rows, in order. Bubble Tea runs commands at the
// same time, so only one print is under way at once.
type printer struct {
	blocks   []markdown.Block
	rows     []string // which come before blocks
	printing bool
	// added counts all blocks so far.
	added int
}

type printed struct{}

func (p *printer) addBlock(blocks ...markdown.Block) {
	p.blocks, p.added = append(p.blocks, blocks...), p.added+len(blocks)
}

func (p *printer) add(t textStyle, text string) { p.addBlock(styledText{t, text}) }

// say is add for sentences.
func (p *printer) say(t textStyle, text string) { p.addBlock(sentences{t, text}) }

func (p *printer) idle() bool { return !p.printing && len(p.blocks)+len(p.rows) == 0 }

// next prints at most room rows: Bubble Tea garbles more than fit above its view.
func (p *printer) next(width, room int) tea.Cmd {
	if p.printing || p.idle() {
		return nil
	}
	for len(p.rows) < room && len(p.blocks) > 0 {
		p.rows = append(p.rows, p.blocks[0].Rows(width)...)
		p.blocks = p.blocks[1:]
	}
	n := min(room, len(p.rows))
	text := strings.Join(p.rows[:n], "\n")
	if text == "" {
		text = " " // an empty text prints no line
	}
	p.rows = p.rows[n:]
	p.printing = true
	return tea.Sequence(tea.Println(text), func() tea.Msg { return printed{} })
}
