package acpserver

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
)

// A face is how one session appears to the client: as ACP, or as its own records.
type face interface {
	bind() frontend.Frontend
	// opened follows the reply that has given the client these options.
	opened(s *engine.Session, options []session.Option)
	// replaced says that another client has taken the session over.
	replaced()
	// shownUntil is the time of the newest record that the client has, or zero.
	shownUntil() time.Time
}

func newFace(e *editor, p openParams, how opening) face {
	if e.can.records != nil {
		return &records{editor: e}
	}
	f := newFrontend(e, cmp.Or(how.dir, p.Dir), how)
	if how.updatesFirst {
		f.out.release(p.SessionID)
	}
	return f
}

// An acpFrontend is the editor as one session sees it. It hands each of the
// session's calls to the part that deals with it.
//
// The session calls Show, Status and Output from one goroutine, so the parts
// that only they reach (transcript, cards, terminals) have no locks.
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

func newFrontend(e *editor, dir string, how opening) *acpFrontend {
	out := newOutbox(e)
	f := &acpFrontend{
		out:       out,
		terminals: &terminals{out: out, dir: dir, open: map[string]*terminal{}},
		state:     newStateTracker(out, how.resumed),
		menus:     &menus{out: out},
	}
	visits := &pageVisits{editor: e, byCall: map[string][]string{}}
	f.asker = &asker{out: out, state: f.state, visits: visits}
	f.transcript = &transcript{
		out:       out,
		cards:     &cards{out: out, terminals: f.terminals, state: f.state, visits: visits},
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
	if f.transcript.repeats(r) { // later records build on it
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
	f.out.editor.tell(f.out.target().SessionID, "This session was opened elsewhere, and goes on there. Write here to take it back.")
	f.state.withdraw()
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
