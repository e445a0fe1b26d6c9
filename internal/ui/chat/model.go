package chat

import (
	"cmp"
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A model is Bubble Tea's state of a chat. It passes keys and the session's messages on to its
// parts.
type model struct {
	ctx      context.Context
	sessions Sessions
	link     *link

	out        printer
	transcript transcript
	requests   requests
	message    inputBox
	completer  completer
	// picker is set while the list of sessions is open.
	picker *picker
	// held are the keys that wait for a list that is being read, so that they act on it.
	held []tea.Msg
	// steps run one at a time, which keeps their order. stepping is set while one does.
	steps    []step
	stepping bool

	width, height int // zero until the terminal has been measured
	status        session.Status
	leaving       bool
	lossErr       error
}

// A step is work that may wait, with the session that is open when its turn comes. It runs
// on another goroutine, and must not touch the model.
type step func(*link) stepResult

// A stepResult says what a step has come to.
type stepResult struct {
	err error
	// then, if set, changes the model.
	then func() tea.Cmd
}

// A tick brings the elapsed times up to date.
type tick struct{}

func nextTick() tea.Cmd { return tea.Tick(time.Second, func(time.Time) tea.Msg { return tick{} }) }

func newModel(ctx context.Context, sessions Sessions, first *link) *model {
	m := &model{ctx: ctx, sessions: sessions}
	m.attach(first)
	return m
}

// attach starts to show a session.
func (m *model) attach(l *link) {
	m.link, m.status = l, session.Status{}
	m.transcript = transcript{out: &m.out, proposed: map[string]bool{}}
	m.requests = requests{transcript: &m.transcript, pauses: m.requests.pauses}
	m.completer = completer{}
	m.out.say(faint, "session "+view.Line(l.ID())+" · /help lists the keys and commands")
}

func (m *model) outcome() Outcome {
	return Outcome{Working: m.status.Busy || len(m.transcript.running) > 0, Waiting: len(m.requests.queue) > 0}
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.link.follow(m.ctx), nextTick()) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var more tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		// The last column stays empty, since terminals differ in when a full row wraps.
		m.width, m.height = max(cmp.Or(msg.Width, 80)-1, 8), cmp.Or(msg.Height, 24)
	case tea.KeyPressMsg, tea.PasteMsg:
		m.requests.noteTyping()
		m.held = append(m.held, msg)
	case messageBatch:
		more = m.receiveBatch(msg)
	case fileList:
		m.completer.takeFiles(msg)
	case paused:
		if len(m.held) > 0 { // those were not typed for the request
			m.requests.noteTyping()
		}
		m.requests.notePause(msg)
	case printed:
		m.out.printing = false
	case tick:
		more = nextTick()
	case stepResult:
		m.stepping = false
		m.report(msg.err)
		if msg.then != nil {
			more = msg.then()
		}
	}
	return m, tea.Batch(more, m.takeKeys(), m.next())
}

// next returns the commands that can start now: a step, a timer, a print, or quitting.
func (m *model) next() tea.Cmd {
	if m.width == 0 {
		return nil
	}
	if m.leaving && m.out.idle() && !m.stepping && len(m.steps) == 0 {
		return tea.Quit
	}
	var run tea.Cmd
	if !m.stepping && len(m.steps) > 0 {
		first, l := m.steps[0], m.link
		run, m.steps, m.stepping = func() tea.Msg { return first(l) }, m.steps[1:], true
	}
	wait := m.requests.advance()
	return tea.Batch(run, wait, m.out.next(m.width, max(m.height-m.viewHeight()-1, 1)))
}

func (m *model) enqueue(s step) { m.steps = append(m.steps, s) }

func (m *model) report(err error) {
	if err != nil {
		m.transcript.fail(err)
	}
}

// receiveBatch drops what comes from a session that the chat has left.
func (m *model) receiveBatch(batch messageBatch) tea.Cmd {
	if batch.from != m.link {
		return nil
	}
	for _, msg := range batch.messages {
		m.receive(msg)
	}
	return m.link.nextBatch(m.ctx)
}

func (m *model) receive(msg tea.Msg) {
	switch msg := msg.(type) {
	case session.Record:
		switch msg.Event.(type) {
		case session.Prompt, session.Command:
			if text := view.Clean(typed(msg.Event)); !redact.MayHaveMask(text) { // a command would run with the mask in its secret's place
				m.message.remember(text)
			}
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
		m.steps = nil // a message would open the session again
		m.leave()
	}
}

func (m *model) leave() {
	m.transcript.interrupt()
	m.leaving = true
}
