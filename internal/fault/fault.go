// Package fault owns the kinds of error that package agent exports, so that the
// packages below it can return them. It also turns a panic into an error, so that a bug
// ends one request, turn or call, and not the process with all its sessions.
package fault

import (
	"errors"
	"fmt"
)

// The kinds. Package agent documents each.
var (
	ErrNoTask   = errors.New("no such task")
	ErrNoTurn   = errors.New("no turn is open")
	ErrSettings = errors.New("bad settings")
	ErrInvalid  = errors.New("invalid request")
	ErrClosed   = errors.New("the session is closed")
)

// Of returns an error that matches kind under errors.Is, and keeps err's message.
func Of(kind, err error) error { return kindError{kind, err} }

// Invalid formats an error of the kind [ErrInvalid].
func Invalid(format string, args ...any) error { return Of(ErrInvalid, fmt.Errorf(format, args...)) }

type kindError struct {
	kind error
	error
}

func (e kindError) Unwrap() []error { return []error{e.kind, e.error} }

// ErrHeld means that another process has the session open.
var ErrHeld = errors.New("another process holds the session")

// ErrEditorAway means that the editor has gone or does not answer, so the file on disk must be used.
var ErrEditorAway = errors.New("the editor is away")
