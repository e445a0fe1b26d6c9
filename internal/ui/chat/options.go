package chat

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// chooseOption sets an option, or without a value lists its choices.
func (m *model) chooseOption(id, value string) {
	m.enqueue(func(l *link) stepResult {
		if value != "" {
			return m.setOption(l, id, value)
		}
		return stepResult{then: func() tea.Cmd {
			m.showChoices(id)
			return nil
		}}
	})
}

// setOption is a part of a step.
func (m *model) setOption(l *link, id, value string) stepResult {
	if err := l.SetOption(m.ctx, id, value); err != nil {
		return stepResult{err: err}
	}
	text, choices := "Now: "+value+" "+id, l.option(id).Choices
	if i := slices.IndexFunc(choices, func(c session.Choice) bool { return c.Value == value }); i >= 0 && choices[i].Description != "" {
		text += " · " + choices[i].Description
	}
	return stepResult{then: func() tea.Cmd {
		m.out.say(faint, view.Line(text))
		return nil
	}}
}

func (m *model) showChoices(id string) {
	option := m.link.option(id)
	if option.ID == "" {
		m.out.add(plain, "There is no "+id+" to choose here.")
	}
	for _, c := range option.Choices {
		mark := " "
		if c.Value == option.Value {
			mark = "*"
		}
		m.out.addBlock(entry{term: fmt.Sprintf("%s %-5s ", mark, view.Line(c.Value)), text: view.Line(c.Description)})
	}
}

// modeCycle leaves out full, which no one should reach by a key pressed once too often.
var modeCycle = []string{"ask", "edit", "auto", "plan"}

func (m *model) cycleMode() {
	m.enqueue(func(l *link) stepResult {
		next := slices.Index(modeCycle, l.option("mode").Value) + 1
		return m.setOption(l, "mode", modeCycle[next%len(modeCycle)])
	})
}
