// Package panics turns a panic into an error, so that it ends one request, turn
// or call and not the process with all its sessions.
package panics

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Catch must be deferred. It logs a panic with its stack, and passes the error
// to report unless that is nil.
func Catch(report func(error), about ...slog.Attr) {
	cause := recover()
	if cause == nil {
		return
	}
	slog.LogAttrs(context.Background(), slog.LevelError, "panic", append(about, slog.Any("cause", cause), slog.String("stack", string(debug.Stack())))...)
	if report != nil {
		report(fmt.Errorf("belay has a bug (its log has the stack): %v", cause))
	}
}

// Call returns a panic of f as its error.
func Call[T any](f func() (T, error)) (v T, err error) {
	defer Catch(func(bug error) { err = bug })
	return f()
}
