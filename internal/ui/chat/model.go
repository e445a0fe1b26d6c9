package chat

import (
	"cmp"
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A model is Bubble Tea's state of a chat. It passes keys and the session's messages on to its
// parts.
type model struct {
	ctx     context.Context
	session *client.Session

	out        printer
	transcript transcript
	requests   requests
	message    inputBox
	// sendQueue holds the requests to the session. One is sent at a time, which keeps their order.
	sendQueue []tea.Cmd
	sending   bool

	width, height int // zero until the terminal has been measured
	status        session.Status
	leaving       bool
	lossErr       error
}

// sent reports that the request in flight has been answered.
type sent struct{ err error }

func newModel(ctx context.Context, s *client.Session) *model {
	m := &model{ctx: ctx, session: s}
	m.transcript = transcript{out: &m.out, proposed: map[string]bool{}}
	m.requests.transcript = &m.transcript
	m.out.add(faint, "session "+view.Line(s.ID())+" · /help lists the keys and commands")
	return m
}

func (m *model) outcome() Outcome {
	return Outcome{Working: m.status.Busy || len(m.transcript.running) > 0, Waiting: len(m.requests.queue) > 0}
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		// The last column stays empty, since terminals differ in when a full row wraps.
		m.width, m.height = max(cmp.Or(msg.Width, 80)-1, 8), cmp.Or(msg.Height, 24)
	case tea.KeyPressMsg:
		m.requests.noteTyping()
		m.report(m.press(msg))
	case tea.PasteMsg:
		m.requests.noteTyping()
		m.report(m.activeInput().insert(msg.Content))
	case messageBatch:
		for _, queued := range msg {
			m.receive(queued)
		}
	case paused:
		m.requests.notePause(msg)
	case printed:
		m.out.printing = false
	case sent:
		m.sending = false
		m.report(msg.err)
	}
	return m, m.next()
}

// next returns the commands that can start now: a request, a timer, a print, or quitting.
func (m *model) next() tea.Cmd {
	if m.width == 0 {
		return nil
	}
	if m.leaving && m.out.idle() && !m.sending && len(m.sendQueue) == 0 {
		return tea.Quit
	}
	var send tea.Cmd
	if !m.sending && len(m.sendQueue) > 0 {
		send, m.sendQueue, m.sending = m.sendQueue[0], m.sendQueue[1:], true
	}
	wait := m.requests.advance()
	return tea.Batch(send, wait, m.out.next(m.width, max(m.height-m.viewHeight()-1, 1)))
}

func (m *model) report(err error) {
	if err != nil {
		m.transcript.fail(err)
	}
}

func (m *model) receive(msg tea.Msg) {
	switch msg := msg.(type) {
	case session.Record:
		switch msg.Event.(type) {
		case session.Prompt, session.Command:
			m.message.remember(view.Clean(typed(msg.Event)))
		}
		m.transcript.show(msg)
	case session.Status:
		m.status = msg
	case *request:
		m.requests.queue = append(m.requests.queue, msg)
	case withdrawn:
		if typed := m.requests.withdraw(msg.request); typed != "" {
			m.message.set(strings.TrimSpace(m.message.take() + " " + typed))
		}
	case ended:
		m.lossErr = cmp.Or(m.lossErr, msg.err)
		m.sendQueue = nil // a message would open the session again
		m.leave()
	}
}

// activeInput returns the box that gets the keys: an open request's, or else the message's.
func (m *model) activeInput() *inputBox {
	if m.requests.open {
		return &m.requests.answer
	}
	return &m.message
}

func (m *model) press(key tea.KeyPressMsg) error {
	e := m.activeInput()
	switch name := key.String(); {
	case m.leaving:
		if name == "ctrl+c" { // the user will not wait for the host
			m.sendQueue, m.sending = nil, false
		}
	case name == "esc", name == "ctrl+c" && m.status.Busy:
		m.session.Cancel()
	case (name == "ctrl+c" || name == "ctrl+d") && len(e.text) == 0:
		m.leave()
	case name == "ctrl+c":
		e.take()
	case name == "tab" && e.cursor == len(e.text):
		e.set(complete(string(e.text), m.session.Commands()))
	case name != "enter":
		return e.press(key)
	case e.continueLine():
	case m.requests.open:
		m.requests.reply(strings.TrimSpace(e.take()))
	default:
		m.submit(e.take())
	}
	return nil
}

func (m *model) leave() {
	m.transcript.flushPartialLine()
	m.leaving = true
}

func (m *model) submit(text string) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return
	}
	m.message.remember(text)
	name := words[0]
	if name == "/help" && replacesHelp(m.session.Commands()) {
		name = ""
	}
	switch name {
	case "/quit":
		m.leave()
	case "/help":
		m.transcript.showMessage(text)
		m.out.add(plain, help(m.session.Commands()))
	case "/mode", "/model", "/effort":
		m.transcript.showMessage(text)
		option, value := words[0][1:], strings.Join(words[1:], " ")
		if value == "" {
			m.out.add(plain, choices(m.session.Options(), option))
			return
		}
		m.sendQueue = append(m.sendQueue, func() tea.Msg { return sent{err: m.session.SetOption(m.ctx, option, value)} })
	default:
		m.sendQueue = append(m.sendQueue, func() tea.Msg { return sent{err: m.session.Send(m.ctx, text)} })
	}
}
