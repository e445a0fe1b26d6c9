package acpserver

import (
	"slices"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

type plainUpdate struct {
	Kind  string `json:"sessionUpdate"`
	Title string `json:"title,omitempty"`
}

type stateUpdate struct {
	Kind       string             `json:"sessionUpdate"`
	State      string             `json:"state"`
	Background []backgroundWork   `json:"background"`
	Stop       session.StopReason `json:"stopReason,omitempty"`
	Error      *jsonrpc.Error     `json:"error,omitempty"`
}

type backgroundWork struct {
	Type string `json:"type"`
	Call string `json:"toolCallId"`
}

// standing is the session's status, and the state that a v2 editor last heard of.
type standing struct {
	agent.Status
	state      string
	background []string
}

// A wait is a request to the user that is open.
type wait struct {
	call    string
	buttons bool // they are on the call's card
}

// status is first called when the replay, if there is one, has ended.
func (f *frontend) status(s agent.Status) {
	if f.replaying {
		f.finishReplay()
	}
	f.busy = s.Busy
	if s.Title != f.title {
		f.title = s.Title
		f.send(plainUpdate{"session_info_update", view.Line(s.Title)})
	}
	if s.Busy {
		for _, r := range f.postponed {
			f.notify(r)
		}
		f.postponed = nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.standing.state == "" && !f.resumed {
		f.standing.state = "idle" // which goes without saying
	}
	f.standing.Status = s
	f.sendState()
}

// finishReplay sends the last state of what changed many times.
func (f *frontend) finishReplay() {
	f.replaying = false
	for _, card := range f.unsent {
		f.updateCard(card)
	}
	if f.meter != nil {
		f.showMeter(*f.meter)
	}
	f.unsent, f.meter = nil, nil
	if f.conn.can.v2 {
		f.send(plainUpdate{Kind: "replay_complete"})
	}
}

// sendState tells a v2 editor of a change. It needs f.mu.
func (f *frontend) sendState() {
	if !f.conn.can.v2 {
		return
	}
	now := &f.standing
	u := stateUpdate{Kind: "state_update", State: "running", Background: []backgroundWork{}}
	switch {
	case !now.Busy:
		if u.State, u.Stop = "idle", now.Stop; now.Err != nil {
			u.Error = wireError(target{f.id}, now.Err)
		}
	case slices.ContainsFunc(f.waits, func(w *wait) bool { return !slices.Contains(now.Background, w.call) }):
		u.State = "requires_action"
	}
	if u.State == now.state && slices.Equal(now.Background, now.background) {
		return
	}
	now.state, now.background = u.State, now.Background
	for _, id := range now.Background {
		u.Background = append(u.Background, backgroundWork{"tool_call", id})
	}
	f.sendLocked(u)
}

// waitFor notes that a call waits for the user, until done is called.
func (f *frontend) waitFor(call string, buttons bool) (done func()) {
	w := &wait{call, buttons}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waits = append(f.waits, w)
	f.sendState()
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.waits = slices.DeleteFunc(f.waits, func(other *wait) bool { return other == w })
		f.sendState()
	}
}

func (f *frontend) showsButtons(call string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.waits, func(w *wait) bool { return *w == wait{call, true} })
}
