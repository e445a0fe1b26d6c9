package chat

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

const keyHelp = `Enter       send; while belay works, the message steers it
Ctrl-J      new line; so do Alt-Enter, and \ before Enter
Up, Down    earlier messages
@           mention a file; Tab completes it, or a command
!COMMAND    run it yourself; the model reads the output later
Shift-Tab   the next mode
Ctrl-O      the last command's whole output; again for the one before
Esc         cancel the turn
Ctrl-C      cancel the turn; with none, clear the input or leave
Ctrl-D      leave, and let the work go on`

// activeInput returns the box that gets the keys.
func (m *model) activeInput() *inputBox {
	switch {
	case m.picker != nil:
		return &m.picker.filter
	case m.requests.open:
		return &m.requests.answer
	}
	return &m.message
}

// takeKeys acts on the held keys, as far as they need not wait. It may return the command that lists the files.
func (m *model) takeKeys() (list tea.Cmd) {
	for len(m.held) > 0 && !m.mustWait(m.held[0]) {
		msg := m.held[0]
		m.held = m.held[1:]
		switch msg := msg.(type) {
		case tea.KeyPressMsg:
			m.report(m.press(msg))
		case tea.PasteMsg:
			m.report(m.activeInput().insert(msg.Content))
			m.completer.dismiss(m.activeInput())
		}
		if m.completer.wantsFiles(m.completedInput()) {
			list = listFiles(m.ctx, m.sessions, m.link.folders.Work)
		}
	}
	if m.picker != nil {
		m.picker.refresh()
	}
	m.completer.refresh(m.completedInput(), m.commands)
	return list
}

// completedInput returns the box in which commands and files are completed, or nil.
func (m *model) completedInput() *inputBox {
	if m.picker != nil || m.requests.takesAnyText() {
		return nil
	}
	return m.activeInput()
}

func isKey(msg tea.Msg, names ...string) bool {
	key, ok := msg.(tea.KeyPressMsg)
	return ok && slices.Contains(names, key.String())
}

// mustWait reports whether a key would choose from a list that is still being read. Ctrl-C ends the wait.
func (m *model) mustWait(msg tea.Msg) bool {
	if m.leaving || slices.ContainsFunc(m.held, func(msg tea.Msg) bool { return isKey(msg, "ctrl+c") }) {
		return false
	}
	if m.picker != nil {
		return m.picker.isLoading
	}
	return m.completer.isListing && isKey(msg, "tab")
}

func (m *model) press(key tea.KeyPressMsg) error {
	name, e := key.String(), m.activeInput()
	switch {
	case m.leaving:
		if name == "ctrl+c" { // the user will not wait for the host
			m.steps, m.stepping = nil, false
		}
		return nil
	case m.picker != nil:
		return m.pressInPicker(key)
	}
	if name == "tab" || name == "enter" || name == "esc" || name == "up" || name == "down" {
		m.completer.refresh(m.completedInput(), m.commands)
		if m.completer.press(name, e) {
			return nil
		}
	}
	switch {
	case name == "esc", name == "ctrl+c" && m.status.Busy:
		m.link.Cancel()
	case (name == "ctrl+c" || name == "ctrl+d") && len(e.text) == 0:
		m.leave()
	case name == "ctrl+c":
		draft := e.take()
		if !m.requests.isQuestion() { // an answer may be a password
			e.remember(draft)
		}
	case name == "shift+tab":
		m.cycleMode()
	case name == "ctrl+o":
		m.showWholeOutput()
	case name != "enter":
		before := e.back
		err := e.press(key)
		if e.back != before { // else the menu of a recalled command would take the next Up
			m.completer.dismiss(e)
		}
		return err
	case e.continueLine():
	case m.requests.open:
		m.answer(strings.TrimSpace(e.take()))
	default:
		m.submit(e.take())
	}
	return nil
}

// answer takes what was typed at an open request. A command leaves the request open.
func (m *model) answer(text string) {
	if m.isCommand(text) {
		m.submit(text)
		return
	}
	r, isMessage := m.requests.reply(text)
	if r == nil {
		return
	}
	if !isMessage {
		close(r.answered)
		return
	}
	m.submit(text)
	m.enqueue(func(*link) stepResult { // only now, so that the model's next request has the message
		close(r.answered)
		return stepResult{}
	})
}
