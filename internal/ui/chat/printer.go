package chat

import (
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/redact"
)

// A textStyle is how a text is drawn.
type textStyle int

const (
	prose textStyle = iota // the only one that is wrapped between words
	plain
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

// rows wraps and styles the text. All printed text passes through here, so no escape sequence in it
// reaches the terminal.
func (b styledText) rows(width int) []string {
	text := spacing.Replace(redact.Terminal(b.text))
	if b.tone == prose {
		text = ansi.Wrap(text, width, "")
	}
	rows := strings.Split(ansi.Hardwrap(text, width, true), "\n")
	for i, row := range rows {
		rows[i] = b.tone.draw(row)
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
	blocks   []styledText
	rows     []string // which come before blocks
	printing bool
}

type printed struct{}

func (p *printer) add(t textStyle, text string) { p.blocks = append(p.blocks, styledText{t, text}) }

func (p *printer) idle() bool { return !p.printing && len(p.blocks)+len(p.rows) == 0 }

// next prints at most room rows: Bubble Tea garbles more than fit above its view.
func (p *printer) next(width, room int) tea.Cmd {
	if p.printing || p.idle() {
		return nil
	}
	for len(p.rows) < room && len(p.blocks) > 0 {
		p.rows = append(p.rows, p.blocks[0].rows(width)...)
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
