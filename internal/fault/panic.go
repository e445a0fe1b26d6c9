package fault

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
)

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
