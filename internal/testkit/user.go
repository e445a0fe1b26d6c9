package testkit

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
)

// A User answers requests for permission, and forms.
type User struct {
	conn *Conn

	mu        sync.Mutex
	choice    Choice
	questions int               // permission requests so far
	open      []openRequest     // those that wait for an answer
	forms     bool              // elicitation was offered
	filling   json.RawMessage   // the answer to elicitations; nil leaves them open
	unfilled  []json.RawMessage // the ids of those
}

type openRequest struct {
	id json.RawMessage
	// card is the call that has its buttons, and first the first of those.
	card, first string
	withdrawn   bool
}

// A Choice is how the user answers a request for permission.
type Choice string

// The choices.
const (
	AllowOnce   Choice = "allow_once"
	AllowAlways Choice = "allow_always"
	Reject      Choice = "reject_once"
	LeaveOpen   Choice = "open"
	// Dismiss answers "cancelled", as if that had overtaken the editor's session/cancel.
	Dismiss Choice = "dismiss"
	// AllowInProject is an option's ID, since its kind is that of AllowAlways.
	AllowInProject Choice = "allow_project"
)

// Choose sets the answer to later requests for permission. It starts as [AllowOnce].
func (u *User) Choose(c Choice) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.choice = c
}

// Questions counts the requests for permission so far.
func (u *User) Questions() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.questions
}

// Fill sets the response to later elicitations, and gives it to those that
// are open: at first all stay so.
func (u *User) Fill(response json.RawMessage) {
	u.mu.Lock()
	open := u.unfilled
	u.filling, u.unfilled = response, nil
	u.mu.Unlock()
	for _, id := range open {
		_ = u.conn.SendRaw(message{ID: id, Result: response}.line()) // belay may have been killed
	}
}

type permissionOption struct{ OptionID, Kind string }

// decide answers a request for permission, unless it is left open.
func (u *User) decide(m message, card string, options []permissionOption) *message {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.questions++
	if u.choice == LeaveOpen {
		u.open = append(u.open, openRequest{id: m.ID, card: card, first: options[0].OptionID})
		return nil
	}
	if u.choice == Dismiss {
		return new(cancelledOutcome(m.ID))
	}
	for _, option := range options {
		if Choice(option.Kind) == u.choice || Choice(option.OptionID) == u.choice {
			outcome := object{"outcome": "selected", "optionId": option.OptionID}
			return &message{ID: m.ID, Result: encode(object{"outcome": outcome})}
		}
	}
	u.conn.faults.addf("a request for permission lacks the option %s", u.choice)
	return nil
}

// forget notes that belay has withdrawn a request.
func (u *User) forget(id json.RawMessage) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for i := range u.open {
		u.open[i].withdrawn = u.open[i].withdrawn || bytes.Equal(u.open[i].id, id)
	}
}

// allowOldest presses the first button of the oldest open request, if that is on this card.
func (u *User) allowOldest(card string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	i := slices.IndexFunc(u.open, func(r openRequest) bool { return !r.withdrawn })
	if i < 0 || u.open[i].card != card {
		return false
	}
	outcome := object{"outcome": "selected", "optionId": u.open[i].first}
	_ = u.conn.SendRaw(message{ID: u.open[i].id, Result: encode(object{"outcome": outcome})}.line()) // belay may have been killed
	u.open = slices.Delete(u.open, i, i+1)
	return true
}

// withdraw returns the lines that cancel the open requests for permission, and the open forms.
func (u *User) withdraw() (lines []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, r := range u.open {
		lines = append(lines, cancelledOutcome(r.id).line()...)
	}
	for _, id := range u.unfilled {
		lines = append(lines, message{ID: id, Result: encode(object{"action": "cancel"})}.line()...)
	}
	u.open, u.unfilled = nil, nil
	return lines
}

func cancelledOutcome(id json.RawMessage) message {
	return message{ID: id, Result: encode(object{"outcome": object{"outcome": "cancelled"}})}
}

func (u *User) offerForms() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.forms = true
}

func (u *User) takesForms() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.forms
}

// fillIn answers an elicitation, unless it is left open.
func (u *User) fillIn(m message) *message {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.filling == nil {
		u.unfilled = append(u.unfilled, m.ID)
		return nil
	}
	return &message{ID: m.ID, Result: u.filling}
}
