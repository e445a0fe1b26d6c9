package acpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"
)

// A requestQueue puts a session's requests to an editor whose key for "allow" answers the oldest one, on
// screen or not. Only one request is open at a time, and its buttons are on the last card of the thread.
// Its methods need the frontend's lock.
type requestQueue struct {
	out   *outbox
	cards *cards

	open    *queuedRequest
	waiting []*queuedRequest
	// closed is when the last request left the screen, and answered whether the user made it.
	closed   time.Time
	answered bool
	// changed takes the lock, and has advance called.
	changed func()
}

// comebackWait keeps a request that has given way from coming back between two of a turn's own, or right
// after the last. The user may be answering those one after the other, and press the key once too often.
const comebackWait = 3 * time.Second

// A queuedRequest is one request, which may be put several times.
type queuedRequest struct {
	// call is the call that it is about, and subject its title.
	call, subject string
	// title is for a card of the request's own. needsOwnCard is set if the call's card could not show all of it.
	title        string
	needsOwnCard bool

	// card is where it has been put last. It is empty if it has not been.
	card string
	// ready receives when it is to be put, and withdraw ends that.
	ready    chan context.Context
	withdraw context.CancelCauseFunc
	ctx      context.Context
}

// errMoved withdraws a request so that it can be put again, further down.
var errMoved = errors.New("the request is put again")

func isNew(r *queuedRequest) bool { return r.card == "" }

func (q *requestQueue) add(r *queuedRequest) { q.waiting = append(q.waiting, r) }

// putBack adds a request that has given way. It has waited the longest.
func (q *requestQueue) putBack(r *queuedRequest) { q.waiting = slices.Insert(q.waiting, 0, r) }

// advance puts the next request. It withdraws one that the thread has left behind, if a new one waits
// or nothing more is coming.
func (q *requestQueue) advance(busy bool) {
	if q.open != nil {
		if q.open.card != q.cards.last && (!busy || slices.ContainsFunc(q.waiting, isNew)) {
			q.open.withdraw(errMoved)
		}
		return
	}
	if len(q.waiting) == 0 {
		return
	}
	i := slices.IndexFunc(q.waiting, isNew)
	if i < 0 && (busy || q.answered) && time.Since(q.closed) < comebackWait {
		return
	}
	i = max(i, 0)
	r := q.waiting[i]
	q.open, q.waiting = r, slices.Delete(q.waiting, i, i+1)
	q.cards.reveal(q.cards.all.Find(r.call))
	r.card = r.call
	if r.needsOwnCard || q.cards.last != r.call {
		r.card = "request-" + strings.ToLower(rand.Text()[:9])
		q.cards.updateTerminals()
		q.cards.last = r.card
		q.out.send(q.out.encode.newCall(callUpdate{ID: r.card, Title: r.title, Activity: "other", Status: acp.ToolCallStatusPending}))
	}
	var asking context.Context
	asking, r.withdraw = context.WithCancelCause(r.ctx)
	r.ready <- asking
}

// remove takes a request out, and its buttons off the screen. outcome is what its own card says from now on.
func (q *requestQueue) remove(r *queuedRequest, outcome string, answered bool) {
	q.waiting = slices.DeleteFunc(q.waiting, func(other *queuedRequest) bool { return other == r })
	if q.open != r {
		return
	}
	q.open, q.closed, q.answered = nil, time.Now(), answered
	r.withdraw(nil)
	time.AfterFunc(comebackWait, q.changed)
	switch {
	case r.card != r.call:
		q.out.send(callUpdate{Kind: "tool_call_update", ID: r.card, Title: outcome + ": " + r.title, Status: acp.ToolCallStatusCompleted, Content: []callContent{}})
	case !answered:
		q.cards.resend(q.cards.all.Find(r.call))
	}
}
