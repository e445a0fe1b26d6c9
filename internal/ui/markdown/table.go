package markdown

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	grid "charm.land/lipgloss/v2/table"

	"github.com/belay/belay/internal/plaintext"
)

// maxTableLines bounds what is held back and redrawn. A longer table is printed in parts.
const maxTableLines = 100

var delimiterRow = plaintext.LazyRegexp(`^ *\|? *:?-+:? *(\| *:?-+:? *)*\|? *$`)

func (s *Stream) continuesTable(text string) bool {
	return strings.Contains(text, "|") && (len(s.table) > 1 || len(s.table) == 1 && delimiterRow().MatchString(text))
}

// splitLongTable keeps the head and the newest row for the next part.
func (s *Stream) splitLongTable() []Block {
	if len(s.table) <= maxTableLines {
		return nil
	}
	part := newTable(s.table[:maxTableLines])
	s.table = slices.Delete(s.table, 2, maxTableLines)
	return []Block{part}
}

func (s *Stream) endTable() []Block {
	lines := s.table
	s.table = nil
	switch len(lines) {
	case 0:
		return nil
	case 1:
		return []Block{s.prose(lines[0])}
	}
	return []Block{newTable(lines)}
}

// A table has styled cells. Each row has as many as the head.
type table struct {
	head       []string
	body       [][]string
	alignments []string // the cells of the delimiter row
}

func newTable(lines []string) table {
	t := table{head: cellsOf(lines[0], bold), alignments: cellsOf(lines[1], 0)}
	columns := len(t.head)
	for _, line := range lines[2:] {
		t.body = append(t.body, cellsOf(line, 0))
		columns = max(columns, len(t.body[len(t.body)-1])) // no cell is dropped
	}
	pad := func(cells []string) []string { return append(cells, make([]string, max(columns-len(cells), 0))...) }
	t.head, t.alignments = pad(t.head), pad(t.alignments)
	for i, row := range t.body {
		t.body[i] = pad(row)
	}
	return t
}

// cellsOf splits a row at each bar that is neither escaped nor in code.
func cellsOf(line string, base style) (cells []string) {
	line = strings.TrimPrefix(strings.TrimSpace(line), "|")
	start := 0
	add := func(end int) {
		cells = append(cells, inline(strings.ReplaceAll(strings.TrimSpace(line[start:end]), `\|`, "|"), base))
		start = end + 1
	}
	for at := 0; at < len(line); at++ {
		switch line[at] {
		case '\\':
			at++
		case '`':
			_, length := codeSpan(line[at:min(at+maxSpan, len(line))], 0)
			at += length - 1
		case '|':
			add(at)
		}
	}
	if start < len(line) || cells == nil {
		add(len(line))
	}
	return cells
}

func (t table) Rows(width int) []string {
	const leastColumn = 12 // cells, with the padding and the border
	drawn := t.grid().String()
	if lipgloss.Width(drawn) > width && len(t.head)*leastColumn <= width {
		drawn = t.grid().Width(width).String()
	}
	if lipgloss.Width(drawn) > width {
		return t.records(width)
	}
	return strings.Split(drawn, "\n")
}

func (t table) grid() *grid.Table {
	return grid.New().Border(lipgloss.NormalBorder()).BorderStyle(lipgloss.NewStyle().Faint(true)).Rows(t.head).Rows(t.body...).
		BorderRow(true).StyleFunc(func(_, column int) lipgloss.Style {
		cell := lipgloss.NewStyle().Padding(0, 1)
		switch mark := t.alignments[column]; {
		case !strings.HasSuffix(mark, ":"):
			return cell
		case strings.HasPrefix(mark, ":"):
			return cell.Align(lipgloss.Center)
		}
		return cell.Align(lipgloss.Right)
	})
}

// records draws a table that is too wide as a line for each cell.
func (t table) records(width int) (rows []string) {
	if len(t.body) == 0 {
		return paragraph{text: strings.Join(t.head, " | ")}.Rows(width)
	}
	for _, row := range t.body {
		mark := "• "
		for i, cell := range row {
			if t.head[i] != "" {
				cell = t.head[i] + ": " + cell
			}
			rows, mark = append(rows, paragraph{mark, "  ", cell}.Rows(width)...), "  "
		}
	}
	return rows
}
