package chat

import (
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A picker is the list of recent sessions, which typing narrows.
type picker struct {
	menu
	isLoading bool
	all       []menuItem
	filter    inputBox
	// filtered is the text by which the menu was last narrowed.
	filtered string
}

func (m *model) pickSession() {
	p := &picker{isLoading: true}
	m.picker = p
	m.enqueue(func(l *link) stepResult {
		recent, err := m.sessions.Recent(m.ctx, l.folders.Project)
		var items []menuItem
		for _, info := range recent {
			if info.ID != l.ID() {
				items = append(items, sessionItem(info, l.folders.Project))
			}
		}
		if err == nil && items == nil {
			err = errors.New("there is no other session to resume")
		}
		return stepResult{err: err, then: func() tea.Cmd {
			p.isLoading, p.all, p.items = false, items, items
			if err != nil {
				m.picker = nil
			}
			return nil
		}}
	})
}

func sessionItem(info session.Info, here string) menuItem {
	title, details := view.Line(info.Title), []string{info.ID[:min(len(info.ID), 8)], info.Updated.Format(time.DateOnly + " 15:04")}
	if title == "" {
		title = "(no title)"
	}
	if !paths.Same(info.Dir, here) {
		details = slices.Insert(details, 0, "in "+view.Line(info.Dir))
	}
	return menuItem{value: info.ID, label: title, detail: strings.Join(details, " · ")}
}

// refresh keeps the sessions that have each of the typed words.
func (p *picker) refresh() {
	text := strings.ToLower(string(p.filter.text))
	if text == p.filtered || p.isLoading {
		return
	}
	p.filtered, p.menu = text, menu{}
	for _, item := range p.all {
		known := strings.ToLower(item.label + " " + item.detail + " " + item.value)
		if !slices.ContainsFunc(strings.Fields(text), func(word string) bool { return !strings.Contains(known, word) }) {
			p.items = append(p.items, item)
		}
	}
}

func (m *model) pressInPicker(key tea.KeyPressMsg) error {
	p := m.picker
	p.refresh()
	switch name := key.String(); {
	case name == "esc", name == "ctrl+c", name == "ctrl+d":
		m.picker = nil
	case name == "enter" && len(p.items) > 0:
		m.picker = nil
		m.resumeSession(p.items[p.selected].value)
	case name == "enter", p.move(name):
	default:
		return p.filter.press(key)
	}
	return nil
}
