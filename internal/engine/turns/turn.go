package turns

import (
	"context"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// A Turn is the work on a prompt, a task's result or a slash command.
type Turn struct {
	// Prompted is set if the user opened it, and Exclusive if it is a command beside
	// which the model does not work.
	Prompted, Exclusive bool
	// Continues is set if it continues a turn that a crash has cut off.
	Continues bool
	// Calls are those of [TurnSetup].
	Calls []session.ToolCall

	ctx    context.Context
	cancel context.CancelFunc
	calls  journal.Guarded[[]string]
	usage  journal.Guarded[session.Usage]

	done   chan struct{}
	result Result // set before done is closed
	front  *frontend.Attachment
}

// A Result says how a turn ended.
type Result struct {
	Reason session.StopReason
	Err    error
	Usage  session.Usage
}

// A Func does a turn's work. For a turn of the model's it is called again if a
// message or a result comes in its last moment.
type Func func(*Turn) (session.StopReason, error)

// Context ends when the turn is cancelled, or has ended.
func (t *Turn) Context() context.Context { return t.ctx }

// Cancel ends the turn with its foreground calls.
func (t *Turn) Cancel() { t.cancel() }

// Done is closed once the turn's end is in the log.
func (t *Turn) Done() <-chan struct{} { return t.done }

// Wait returns once the turn has ended, and the frontend has been shown that. It does not wait for a host's clients.
func (t *Turn) Wait() Result {
	<-t.done
	t.front.CatchUp(context.Background())
	return t.result
}

// AddCall logs a call, which ends with the turn unless it moves to the background.
func (t *Turn) AddCall(tx *journal.Tx, call session.ToolCall) {
	ids := t.calls.In(tx)
	*ids = append(*ids, call.ID)
	tx.Record(call)
}

func (t *Turn) count(tx *journal.Tx, more session.Usage) {
	if t == nil {
		return
	}
	u := t.usage.In(tx)
	u.Input += more.Input
	u.Output += more.Output
	u.CacheRead += more.CacheRead
	u.CacheWrite += more.CacheWrite
}
