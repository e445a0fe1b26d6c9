package chat

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/ui/view"
)

// maxMenuRows is the most items of a menu that are shown at once.
const maxMenuRows = 10

// viewHeight is the most rows that are redrawn. The rest of the terminal is for printing.
func (m *model) viewHeight() int { return max(m.height*2/3, 4) }

// View draws what is under way, a rule or a prompt, the input, a menu, and the status.
func (m *model) View() tea.View {
	if m.width == 0 || m.leaving {
		return tea.NewView("")
	}
	mark, rule, choices := "> ", styledText{faint, strings.Repeat("─", m.width)}, new(menu)
	switch {
	case m.picker != nil:
		mark, rule, choices = "? ", styledText{warning, "Resume which session? Type to narrow the list."}, &m.picker.menu
	case m.requests.open:
		mark, rule = "? ", styledText{warning, m.requests.prompt()}
	}
	if m.completer.isOpen() {
		choices = &m.completer.menu
	}
	room := m.viewHeight() - 1
	prompt := rule.wrapped(m.width)
	prompt = prompt[max(len(prompt)-max(room/2, 1), 0):]
	room -= len(prompt)
	input, x, y := m.activeInput().view(mark, m.width, max(room/2, 1))
	room -= len(input)
	items := choices.view(m.width, min(room, maxMenuRows))
	rows := append(m.transcript.live(m.width, room-len(items)), prompt...)
	y += len(rows)
	rows = append(append(rows, input...), items...)
	rows = append(rows, styledText{faint, m.statusLine()}.row(m.width))
	v := tea.NewView(strings.Join(rows, "\n"))
	v.Cursor = tea.NewCursor(x, y)
	return v
}

// statusLine has the mode first, since a narrow window cuts its end.
func (m *model) statusLine() string {
	words := []string{view.Line(m.link.option("mode").Value) + " mode"}
	switch typed := m.activeInput().text; {
	case m.picker != nil:
		return "Enter resumes · Esc closes the list"
	case isShellLine(string(typed[:min(len(typed), 4)])) && !m.requests.takesAnyText():
		return "Enter runs this in a shell, outside the sandbox"
	case m.requests.open:
		words = append(words, "waiting for your answer")
	case len(m.requests.queue) > 0:
		words = append(words, "a request opens when you pause")
	case m.status.Busy:
		words = append(words, "working", "Esc cancels", "Ctrl-D leaves it running")
	default:
		words = append(words, "ready")
	}
	if model := m.link.option("model").Value; model != "" {
		words = append(words, view.Line(model))
	}
	if effort := m.link.option("effort").Value; effort != "" {
		words = append(words, view.Line(effort)+" effort")
	}
	if meter := m.transcript.meter; meter.Window > 0 {
		words = append(words, fmt.Sprintf("context %d%%", 100*meter.Used/meter.Window))
	}
	if spent := m.transcript.meter.Spent; spent > 0 {
		words = append(words, fmt.Sprintf("$%.2f", spent))
	}
	return strings.Join(words, " · ")
}
