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
	Status              func(session.Status)
	Output              func(call, text string)
	Changed, Replaced   func()
	Wakes, WakesIsGuess bool
	Permit              func(context.Context, session.PermissionRequest) (session.Decision, error)
	Ask                 func(context.Context, session.Question) (session.Answer, error)
	ReadFile            func(ctx context.Context, path string) (string, error)
	WriteFile           func(ctx context.Context, path, text string) error
	// Unreliable is set for a client of a host, for which no work waits.
	Unreliable bool
}

// ErrCannotAsk is the answer of a frontend that has no way to ask its user.
var ErrCannotAsk = errors.New("no one could be asked")
