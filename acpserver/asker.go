package acpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/ui/view"
)

// An asker puts a session's requests for permission, and its questions, to the user.
type asker struct {
	out          *outbox
	state        *stateTracker
	elicitations *urlElicitations
	// queue is nil for an editor that can be trusted with several requests at once. change calls a
	// function under the frontend's lock.
	queue  *requestQueue
	change func(func())
	// taskTitle returns the title of a call that runs in the background, or "".
	taskTitle func(call string) string
	// listening is closed when the editor can take a request.
	listening <-chan struct{}
	lastStop  stopTime
}

// An offer is a request with buttons.
type offer struct {
	card callUpdate
	// subject is the card's title as plain text.
	subject string
	options []acp.PermissionOption
	// onTerminal stands for card where that is a terminal. needsOwnCard is set if that would not say enough.
	onTerminal   *callUpdate
	needsOwnCard bool
}

// ownTitle is the title of a card that holds only this request.
func (c offer) ownTitle() string { return view.Inline(view.Line(view.Escape(c.subject))) }

// A permissionRequest has a Call in v1, and a Title and a Subject in v2.
type permissionRequest struct {
	target
	Call    *callUpdate            `json:"toolCall,omitempty"`
	Title   string                 `json:"title,omitempty"`
	Subject *subject               `json:"subject,omitempty"`
	Options []acp.PermissionOption `json:"options"`
}

// choose returns the index of the option that the user picks.
func (a *asker) choose(ctx context.Context, c offer) (int, error) {
	return survivingStop(ctx, &a.lastStop, func() (int, error) {
		if a.queue == nil {
			return a.put(ctx, c, c.card.ID)
		}
		return a.putQueued(ctx, c)
	})
}

// putQueued waits until the request is first in the queue, and puts it again each time that the queue moves it.
func (a *asker) putQueued(ctx context.Context, c offer) (int, error) {
	select {
	case <-a.listening:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	r := &queuedRequest{
		call: c.card.ID, subject: c.subject, title: c.ownTitle(), needsOwnCard: c.needsOwnCard,
		ctx: ctx, ready: make(chan context.Context, 1),
	}
	a.change(func() { a.queue.add(r) })
	for {
		var asking context.Context
		select {
		case asking = <-r.ready:
		case <-ctx.Done():
			a.change(func() { a.queue.remove(r, whyUnanswered(ctx), false) })
			return 0, ctx.Err()
		}
		picked, err := a.put(asking, c, r.card)
		moved := err != nil && errors.Is(context.Cause(asking), errMoved)
		a.change(func() {
			switch {
			case moved:
				a.queue.remove(r, "Asked again later", false)
				a.queue.putBack(r)
			case err != nil:
				a.queue.remove(r, whyUnanswered(ctx), false)
			default:
				a.queue.remove(r, "You chose “"+view.Inline(plaintext.Line(c.options[picked].Name, 30))+"”", true)
			}
		})
		if !moved {
			return picked, err
		}
	}
}

// whyUnanswered returns what the card of a request says that this editor has not answered.
func whyUnanswered(ctx context.Context) string {
	if errors.Is(context.Cause(ctx), frontend.ErrAnswered) {
		return "Answered elsewhere"
	}
	return "Not answered"
}

// put makes the request once, with its buttons on this card.
func (a *asker) put(ctx context.Context, c offer, card string) (int, error) {
	call := c.card
	if card != call.ID {
		call.ID, call.Activity, call.Title = card, "other", c.ownTitle()
	} else if c.onTerminal != nil {
		call = *c.onTerminal
	}
	defer a.state.beginRequest(userRequest{call: c.card.ID, buttons: a.out.can.buttonsOnCard && card == c.card.ID})()
	reply, err := request[acp.RequestPermissionResponse](ctx, a.out, acp.ClientMethodSessionRequestPermission, func(t target) permissionRequest {
		return a.out.encode.permissionRequest(t, call, c.options)
	})
	if err != nil {
		return 0, err
	}
	selected := reply.Outcome.Selected
	if selected == nil {
		return 0, errDismissed // an editor says so only when it cancels the turn
	}
	i := slices.IndexFunc(c.options, func(o acp.PermissionOption) bool { return o.OptionId == selected.OptionId })
	if i < 0 {
		return 0, fmt.Errorf("the editor chose %q, which was not offered", selected.OptionId)
	}
	return i, nil
}
