package tool

import (
	"context"

	"github.com/belay/belay/session"
)

// A Call connects a running call to its session. Only belay implements it,
// and later versions add methods.
type Call interface {
	// ID is unique among all calls, and the same after a restart.
	ID() string
	// Granted returns the reads and writes of paths that are outside the project or
	// protected, and that the user or a rule has allowed this call.
	Granted() []Need
	// Accept writes the handle to disk before it returns. For a tool with
	// [Tool.Resume], it sets the handle's Source to the tool's name.
	Accept(handle session.Handle)
	// Report tells the user how far the work is. It never blocks, and may be
	// called at any rate. An empty State is Working.
	Report(progress session.Progress)
	// Print shows the user the next bytes of the work's output, as in a terminal. belay
	// masks secrets and drops unsafe escapes. skipped counts bytes left out before these.
	Print(output []byte, skipped int64)
	// Stream lets the model read the work's output before it has ended. read returns
	// the text from a byte offset on, cut to a few thousand bytes, and the offset of its end.
	// It is called from other goroutines, one at a time.
	Stream(read func(from int64) (text string, through int64)) Stream
	// Ask puts a question to the user and waits for the answer.
	Ask(ctx context.Context, question session.Question) (session.Answer, error)
}

// A Stream gives the model a running call's output in pieces, each byte once: when
// the call moves to the background, when the model asks, and at [Stream.Wake].
type Stream interface {
	// Offset returns how many bytes the model has. It holds through a restart.
	Offset() int64
	// Wake gives the model the output up to now, because it has this line. The call
	// moves to the background, and its turn no longer waits for it.
	Wake(line string)
	// End comes before the call returns. If the model has a part of the output, rest
	// makes what it reads in the place of the result.
	End(rest func(from int64) string)
}
