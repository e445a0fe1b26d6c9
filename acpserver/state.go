package acpserver

import (
	"slices"
	"sync"

	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// The names of a session's states.
const (
	idle           = "idle"
	running        = "running"
	requiresAction = "requires_action"
)

// A sessionState says what a session is doing. An idle one also says how its work ended.
type sessionState struct {
	name       string
	background []string // calls
	stop       session.StopReason
	err        *jsonrpc.Error
}

// A stateTracker works out the session's state from its status and the open
// requests to the user, and reports each change.
type stateTracker struct {
	out *outbox

	mu       sync.Mutex
	status   session.Status
	requests []*userRequest
	reported sessionState
}

// A userRequest is a request for permission, or a question, that the user has not answered yet.
type userRequest struct {
	call    string
	buttons bool // they are on the call's card
}

func newStateTracker(out *outbox, resumed bool) *stateTracker {
	t := &stateTracker{out: out}
	if !resumed {
		t.reported.name = idle // a new session is idle, which needs no update
	}
	return t
}

func (t *stateTracker) setStatus(s session.Status) {
	t.change(func() { t.status = s })
}

// endTurnLocally shows the turn as cancelled to an editor that has lost the session. The list of
// background work stays, since that goes on.
func (t *stateTracker) endTurnLocally() {
	t.change(func() {
		if t.status.Busy {
			t.status = session.Status{Stop: session.StopCancelled, Background: t.status.Background}
		}
	})
}

// beginRequest notes that a call waits for the user, until done is called.
func (t *stateTracker) beginRequest(w userRequest) (done func()) {
	t.change(func() { t.requests = append(t.requests, &w) })
	return func() {
		t.change(func() {
			t.requests = slices.DeleteFunc(t.requests, func(other *userRequest) bool { return other == &w })
		})
	}
}

// change applies a change under the lock, and reports the state if that is new.
func (t *stateTracker) change(apply func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	apply()
	now := sessionState{name: running, background: t.status.Background}
	switch {
	case !t.status.Busy:
		now.name, now.stop = idle, t.status.Stop
		if t.status.Err != nil {
			now.err = t.out.editor.wireError(t.out.target(), t.status.Err)
		}
	case slices.ContainsFunc(t.requests, func(w *userRequest) bool { return !slices.Contains(now.background, w.call) }):
		now.name = requiresAction
	}
	if now.name != t.reported.name || !slices.Equal(now.background, t.reported.background) {
		t.reported = now
		t.out.sendAll(t.out.encode.state(now))
	}
}

func (t *stateTracker) showsButtons(call string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.requests, func(w *userRequest) bool { return *w == userRequest{call, true} })
}
