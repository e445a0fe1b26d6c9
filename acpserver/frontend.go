package acpserver

import (
	"cmp"
	"sync/atomic"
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
	// replaced says that another client has taken the session over.
	replaced()
	// shownUntil is the time of the newest record that the client has, or zero.
	shownUntil() time.Time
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
// The session calls Show, Status and Output from one goroutine, so the parts that only they reach
// (transcript, cards, terminals) have no locks.
type acpFrontend struct {
	out        *outbox
	transcript *transcript
	terminals  *terminals
	state      *stateTracker
	asker      *asker
	menus      *menus
	// newest is the time of the newest record that the editor has, in nanoseconds of Unix time.
	newest atomic.Int64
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
	f.asker = &asker{out: out, state: f.state, elicitations: elicitations}
	f.transcript = &transcript{
		out:       out,
		cards:     &cards{out: out, terminals: f.terminals, state: f.state, elicitations: elicitations},
		replaying: how.replay,
		since:     how.since,
	}
	if !how.replay {
		f.newest.Store(time.Now().UnixNano())
	} else if !how.since.IsZero() {
		f.newest.Store(how.since.UnixNano())
	}
	return f
}

func (f *acpFrontend) bind() frontend.Frontend {
	can := f.out.can
	front := frontend.Frontend{
		Show:    f.show,
		Status:  f.status,
		Changed: f.menus.refresh,
		Permit:  f.asker.permit,
		Ask:     f.asker.ask,
		Turns:   can.turnStyle(),
	}
	if can.terminals {
		front.Output = f.terminals.print
	}
	if can.read {
		front.ReadFile = files{f.out}.read
	}
	if can.write {
		front.WriteFile = files{f.out}.write
	}
	return front
}

func (f *acpFrontend) show(r session.Record) {
	if f.transcript.isAlreadyShown(r) { // it is still applied, since later records build on it
		defer f.out.mute()()
	} else if at := r.At.UnixNano(); !r.At.IsZero() && at > f.newest.Load() {
		f.newest.Store(at)
	}
	f.transcript.show(r)
}

func (f *acpFrontend) shownUntil() time.Time { return time.Unix(0, f.newest.Load()) }

func (f *acpFrontend) status(s session.Status) {
	f.transcript.setStatus(s)
	f.state.setStatus(s)
}

func (f *acpFrontend) opened(s *engine.Session, options []session.Option) {
	f.out.release(s.ID())
	f.menus.follow(s, options)
}

func (f *acpFrontend) replaced() {
	f.out.editor.warn(f.out.target().SessionID, "This session was opened elsewhere, and goes on there. Write here to take it back.")
	f.state.endTurnLocally()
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
