package testkit

import (
	"encoding/json"
	"sync"
)

// A User answers requests for permission, and forms.
type User struct {
	conn *Conn

	mu        sync.Mutex
	choice    Choice
	questions int               // permission requests so far
	open      []json.RawMessage // the ids of those that wait for an answer
	forms     bool              // elicitation was offered
	filling   json.RawMessage   // the answer to elicitations; nil leaves them open
	unfilled  []json.RawMessage // the ids of those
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
func (u *User) decide(m message, options []permissionOption) *message {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.questions++
	if u.choice == LeaveOpen {
		u.open = append(u.open, m.ID)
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

// withdraw returns the lines that cancel the open requests for permission.
func (u *User) withdraw() (lines []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, id := range u.open {
		lines = append(lines, cancelledOutcome(id).line()...)
	}
	u.open = nil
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
