// Package fault owns the kinds of error that package agent exports, so that the
// packages below it can return them. It also turns a panic into an error, so that a bug
// ends one request, turn or call, and not the process with all its sessions.
package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// The kinds. Package agent documents each.
var (
	ErrNoTask   = errors.New("no such task")
	ErrNoTurn   = errors.New("no turn is open")
	ErrSettings = errors.New("bad settings")
	ErrInvalid  = errors.New("invalid request")
	ErrClosed   = errors.New("the session is closed")
	ErrWrongKey = errors.New("the provider refuses the key")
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

// ErrRefused is the kind of error for a call that the user, or a rule, mode or hook of theirs, does not allow.
var ErrRefused = errors.New("the call was refused")

// ErrEditorAway means that the editor has gone or does not answer, so the file on disk must be used.
var ErrEditorAway = errors.New("the editor is away")

// CatchPanic must be deferred. It logs a panic with its stack, and passes the error
// to report unless that is nil.
func CatchPanic(report func(error), about ...slog.Attr) {
	cause := recover()
	if cause == nil {
		return
	}
	slog.LogAttrs(context.Background(), slog.LevelError, "panic", append(about, slog.Any("cause", cause), slog.String("stack", string(debug.Stack())))...)
	if report != nil {
		report(fmt.Errorf("belay has a bug (its log has the stack): %v", cause))
	}
}

// CallCatchingPanic returns a panic of f as its error.
func CallCatchingPanic[T any](f func() (T, error)) (v T, err error) {
	defer CatchPanic(func(bug error) { err = bug })
	return f()
}

// ErrNewer is the kind of the errors of [CheckVersion].
var ErrNewer = errors.New("written by a newer belay")

// CheckVersion fails if a JSON object from the file at path has a "version" above known.
// It reads no other field, since a newer belay may have changed any of them.
func CheckVersion(path string, object []byte, known int) error {
	var header struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(object, &header) == nil && header.Version > known {
		return Of(ErrNewer, fmt.Errorf("a newer belay wrote %s (version %d; this one reads up to %d): upgrade belay", path, header.Version, known))
	}
	return nil
}
