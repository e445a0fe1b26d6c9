// Package frontend owns a session's way to its user: whoever is attached now, the
// delivery of events to them, and the one way to ask them something.
package frontend

import (
	"context"
	"errors"

	"github.com/belay/belay/session"
)

// A Frontend is package agent's, which documents it and the types below.
type Frontend struct {
	Show                func(session.Record)
	Status              func(Status)
	Output              func(call, text string)
	Changed, Replaced   func()
	Wakes, WakesIsGuess bool
	Permit              func(context.Context, PermissionRequest) (Decision, error)
	Ask                 func(context.Context, session.Question) (session.Answer, error)
	ReadFile            func(ctx context.Context, path string) (string, error)
	WriteFile           func(ctx context.Context, path, text string) error
	// Unreliable is set for a client of a host, for which no work waits.
	Unreliable bool
}

// A Status says what a session is doing.
type Status struct {
	Title      string
	Busy       bool
	Stop       session.StopReason
	Err        error
	Background []string
}

// A PermissionRequest is a call that waits for the user's word.
type PermissionRequest struct {
	Call       session.ToolCall
	Diffs      []session.Diff
	Trust      bool
	Reasons    []string
	Grants     []string
	Host, Plan bool
}

// A Decision answers a [PermissionRequest].
type Decision int

// The decisions.
const (
	Reject Decision = iota
	AllowOnce
	AllowAlways
	AllowInProject
)

// A Refusal is a [Reject] with the user's words.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrCannotAsk is the answer of a frontend that has no way to ask its user.
var ErrCannotAsk = errors.New("no one could be asked")
