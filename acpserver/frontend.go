package acpserver

import (
	"cmp"
	"sync"
	"time"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
)

// A sessionFrontend presents one session to the client: as ACP updates to an editor, or as the log's
// records to belay's own client.
type sessionFrontend interface {
	bind() frontend.Frontend
	// opened is called once the reply that opens the session, with these options, has been sent.
	opened(s *engine.Session, options []session.Option)
	// lost says that another client has moved or deleted the session.
	lost()
	// sent says that this client is sending the message with this ID.
	sent(id string)
	// listed says that the editor has asked for the list of sessions, and stopped that its user has pressed Stop.
	listed()
	stopped()
}

func newSessionFrontend(e *editor, p openParams, how openMode) sessionFrontend {
	if e.can.records != nil {
		return &recordsFrontend{editor: e}
	}
	f := newACPFrontend(e, cmp.Or(how.dir, p.Dir), how)
	if how.updatesFirst {
		f.out.release(p.SessionID)
	}
	return f
}

// An acpFrontend presents one session to an editor. It passes each of the session's callbacks on to
// the part that handles it.
//
// Its lock guards the transcript, the cards, the terminals, the plan's bar and the queue of requests.
type acpFrontend struct {
	out        *outbox
	mu         sync.Mutex
	transcript *transcript
	terminals  *terminals
	// listen lets requests go out.
	listen func()
	state  *stateTracker
	asker  *asker
	menus  *menus
}

func newACPFrontend(e *editor, dir string, how openMode) *acpFrontend {
	out := newOutbox(e)
	f := &acpFrontend{
		out:       out,
		terminals: &terminals{out: out, dir: dir, open: map[string]*terminal{}},
		state:     newStateTracker(out, how.resumed),
		menus:     &menus{out: out},
	}
	elicitations := &urlElicitations{editor: e, byCall: map[string][]string{}}
	shown := &cards{out: out, terminals: f.terminals, state: f.state, elicitations: elicitations, postponed: map[string]bool{}}
	f.transcript = &transcript{out: out, cards: shown, bar: &planBar{out: out, redraw: f.menus.resendCommands}, replaying: how.replay}
	listening := make(chan struct{})
	f.listen = sync.OnceFunc(func() { close(listening) })
	if !how.updatesFirst {
		f.listen()
	}
	f.asker = &asker{out: out, state: f.state, elicitations: elicitations, change: f.change, taskTitle: f.taskTitle, listening: listening}
	if e.can.answersByKey {
		f.asker.queue = &requestQueue{out: out, cards: shown, changed: func() { f.change(func() {}) }}
	}
	return f
}

func (f *acpFrontend) bind() frontend.Frontend {
	can := f.out.can
	front := frontend.Frontend{
		Show:               f.show,
		Status:             f.status,
		Changed:            f.menus.refresh,
		Permit:             f.asker.permit,
		Ask:                f.asker.ask,
		Turns:              can.turnStyle(),
		WritesPastRequests: true,
		Drafts:             func(drafts []session.ToolCall) { f.change(func() { f.transcript.showDrafts(drafts) }) },
	}
	if can.terminals {
		front.Output = func(call, text string) { f.change(func() { f.terminals.print(call, text) }) }
	}
	if can.read {
		front.ReadFile = files{f.out}.read
	}
	if can.write {
		front.WriteFile = files{f.out}.write
	}
	return front
}

// change calls apply under the lock, and then brings the requests and the plan's bar in line with it.
func (f *acpFrontend) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	apply()
	if t, queue := f.transcript, f.asker.queue; queue != nil && t.hasStatus {
		queue.advance(t.busy)
		t.bar.setActivity(activityLine(t.cards, queue.open, t.busy))
	}
}

func (f *acpFrontend) show(r session.Record) { f.change(func() { f.transcript.show(r) }) }

func (f *acpFrontend) sent(id string) { f.transcript.own.Store(id, true) }

func (f *acpFrontend) taskTitle(call string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if card := f.transcript.cards.all.Find(call); card != nil && card.Background {
		return card.Title
	}
	return ""
}

func (f *acpFrontend) status(s session.Status) {
	f.change(func() { f.transcript.setStatus(s) })
	f.state.setStatus(s)
}

func (f *acpFrontend) opened(s *engine.Session, options []session.Option) {
	f.out.release(s.ID())
	f.menus.follow(s, options)
	time.AfterFunc(listenWait, f.listen)
}

// listenWait is how long Zed gets to start listening to a thread that it has loaded. Its key cannot
// answer a request that has come sooner. It mostly asks for the list of sessions at that point.
const listenWait = time.Second

func (f *acpFrontend) listed() { f.listen() }

func (f *acpFrontend) stopped() {
	f.asker.lastStop.set()
	if !f.out.can.queuesPrompts {
		return
	}
	f.removeRedCrosses()
	// Zed acts as at a Stop once more when it gets to the reply "cancelled", which may be after
	// the messages that follow that reply. Nothing says when it has.
	time.AfterFunc(500*time.Millisecond, f.removeRedCrosses)
	time.AfterFunc(3*time.Second, f.removeRedCrosses)
}

// removeRedCrosses sends the cards that outlast a Stop again, since Zed has marked them as cancelled.
func (f *acpFrontend) removeRedCrosses() {
	f.change(func() {
		for _, card := range f.transcript.cards.all.Open() {
			if (card.Background || card.Private) && f.transcript.hasStatus {
				f.transcript.cards.resend(card)
			}
		}
	})
}

func (f *acpFrontend) lost() {
	f.out.editor.warn(f.out.target().SessionID, "This session has been moved or deleted elsewhere. If it is still there, writing here opens it again.")
	f.state.endTurnLocally()
	f.change(func() {
		f.transcript.hasStatus = false // nothing more is coming
		f.transcript.bar.setActivity("")
	})
}

func (can abilities) turnStyle() frontend.TurnStyle {
	switch {
	case can.states:
		return frontend.TurnEnds
	case can.queuesPrompts:
		return frontend.TurnEndsByDefault
	}
	return frontend.TurnWaitsByDefault
}
