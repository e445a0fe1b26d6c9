package acpserver

import (
	"github.com/belay/belay/agent"
)

// A frontend is the editor as one session sees it. It hands each of the
// session's calls to the part that deals with it.
//
// The session calls Show, Status and Output from one goroutine, so the parts
// that only they reach (transcript, cards, terminals) have no locks.
type frontend struct {
	out        *outbox
	transcript *transcript
	terminals  *terminals
	state      *stateTracker
	asker      *asker
	menus      *menus
}

func newFrontend(e *editor, dir string, how opening) *frontend {
	out := newOutbox(e)
	f := &frontend{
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
	}
	return f
}

func (f *frontend) bind() agent.Frontend {
	can := f.out.can
	front := agent.Frontend{
		Show:         f.transcript.show,
		Status:       f.status,
		Changed:      f.menus.refresh,
		Permit:       f.asker.permit,
		Ask:          f.asker.ask,
		Wakes:        can.states || can.queuesPrompts,
		WakesIsGuess: !can.states,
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

func (f *frontend) status(s agent.Status) {
	f.transcript.setStatus(s)
	f.state.setStatus(s)
}
