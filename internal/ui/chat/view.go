package chat

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/ui/view"
)

// viewHeight is the most rows that are redrawn. The rest of the terminal is for printing.
func (m *model) viewHeight() int { return max(m.height*2/3, 4) }

// View draws what is under way, a rule or a request's prompt, the input, and the status.
func (m *model) View() tea.View {
	if m.width == 0 || m.leaving {
		return tea.NewView("")
	}
	mark, rule := "> ", styledText{faint, strings.Repeat("─", m.width)}
	if m.requests.open {
		mark, rule = "? ", styledText{warning, m.requests.queue[0].prompt()}
	}
	room := m.viewHeight() - 2
	input, x, y := m.activeInput().view(mark, m.width, room/2)
	rows := m.transcript.live(m.width, room-len(input))
	rows = append(rows, rule.row(m.width))
	y += len(rows)
	rows = append(rows, input...)
	rows = append(rows, styledText{faint, m.statusLine()}.row(m.width))
	v := tea.NewView(strings.Join(rows, "\n"))
	v.Cursor = tea.NewCursor(x, y)
	return v
}

func (m *model) statusLine() string {
	words := []string{"ready"}
	switch {
	case m.requests.open:
		words = []string{"waiting for your answer"}
	case len(m.requests.queue) > 0:
		words = []string{"a request opens when you pause"}
	case m.status.Busy:
		words = []string{"working", "Esc cancels", "Ctrl-D leaves it running"}
	}
	for _, o := range m.session.Options() {
		switch o.ID {
		case "mode":
			words = append(words, view.Line(o.Value)+" mode")
		case "model":
			words = append(words, view.Line(o.Value))
		case "effort":
			words = append(words, view.Line(o.Value)+" effort")
		}
	}
	if meter := m.transcript.meter; meter.Window > 0 {
		words = append(words, fmt.Sprintf("context %d%%", 100*meter.Used/meter.Window))
	}
	if spent := m.transcript.meter.Spent; spent > 0 {
		words = append(words, fmt.Sprintf("$%.2f", spent))
	}
	return strings.Join(words, " · ")
}
