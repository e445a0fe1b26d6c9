package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A call is a tool's function on its goroutine. It implements [tool.Call].
type call struct {
	calls   *Calls
	journal *journal.Journal
	id      string
	// source is that of its handles, if its tool can resume them.
	source string
	turn   *turns.Turn // nil for a call from before a restart
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	// stopErr says why a cancelled call's work may still run. It is set before done is closed.
	stopErr  error
	throttle throttle
	state    journal.Guarded[callState]
	stream   stream
	printer  printer
}

type callState struct {
	yield     *time.Timer
	unawaited bool
	granted   []tool.Need
	logged    time.Time // when its progress last was
	silence   silence
	printed   string // the end of a command's output, for the next frontend
	// rest is [session.ToolResult.Rest].
	rest string
	// cancelled is the call as it stood when it was cancelled, if it had a handle.
	// listed is its entry in the list of tasks from then on, if it has one.
	cancelled *fold.OpenCall
	listed    *session.Task

	// resumeErr says why the work of a call from before a restart has not been found yet.
	resumeErr error
	// wasInForeground is set if the call moved to the background only for a restart.
	wasInForeground bool
	// awaitingFirstStatus is set from a recovery or a cancellation until the task's next status.
	awaitingFirstStatus bool
	// replayAnswers is set after a restart, for a task that was waiting for an answer. Until
	// it reports that it is working, its questions get the answers that are in the log.
	replayAnswers bool
	asked         []string // the keys of the questions since the recovery
}

func (c *call) ID() string { return c.id }

func (c *call) Granted() []tool.Need {
	return journal.Get(c.journal, func(tx *journal.Tx) []tool.Need { return c.state.In(tx).granted })
}

func (c *call) Accept(handle session.Handle) {
	handle.Source = cmp.Or(c.source, handle.Source)
	if !isValidJSON(handle.Detail) {
		handle.Detail = nil
	}
	c.journal.Update(func(tx *journal.Tx) {
		if tx.State.Call(c.id) == nil {
			return // cancelled meanwhile
		}
		if err := tx.Commit(session.TaskAccepted{Call: c.id, Handle: handle}); err != nil {
			tx.Warn(fmt.Sprintf("Task %s would not survive a restart: %v", c.id, err))
		}
	})
}

// isValidJSON also accepts an empty field. Invalid JSON would make every later write of the log fail.
func isValidJSON(field json.RawMessage) bool { return len(field) == 0 || json.Valid(field) }

// yield moves the call to the background, and gives the model its output so far.
func (c *call) yield() {
	c.stream.next(func(tx *journal.Tx, piece session.TaskOutput) {
		if c.moveToBackground(tx) && piece.Text != "" {
			tx.Record(piece)
		}
	})
}

// moveToBackground reports whether the call, which is open, was in the foreground.
func (c *call) moveToBackground(tx *journal.Tx) bool {
	if tx.State.Call(c.id).Background {
		return false
	}
	tx.Record(session.Yielded{Call: c.id, Unawaited: c.state.In(tx).unawaited})
	return true
}

// finish runs after the call's function has returned.
func (c *call) finish(tx *journal.Tx, result tool.Result, err error) {
	defer close(c.done)
	defer c.cancel()
	if yield := c.state.In(tx).yield; yield != nil {
		yield.Stop()
	}
	c.flushProgress(tx)
	delete(c.calls.state.In(tx).running, c.id)
	tx.Wake()

	switch open := tx.State.Call(c.id); {
	case open == nil: // it was aborted
		if was := c.state.In(tx).cancelled; was != nil {
			c.confirmCancel(tx, was, result, err)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			c.stopErr = err
			tx.Warn(redact.String(err.Error()))
		}
	case err == nil || c.calls.opts.Life.Err() == nil:
		end := ResultEvent(c.id, result)
		end.Rest = c.state.In(tx).rest
		_ = tx.Commit(end) // the turn's end reports a store that still fails
	case !open.HasHandle(): // belay is going away, and the work with it
		Conclude(tx, c.id, Failure(errors.New(fold.CutOffResult(true))))
	}
}

// Conclude ends a call with a result.
func Conclude(tx *journal.Tx, id string, result tool.Result) {
	_ = tx.Commit(ResultEvent(id, result)) // the turn's end reports a store that still fails
}

// Failure returns an error as a call's result.
func Failure(err error) tool.Result {
	return tool.Result{Content: session.Plain(redact.String(redact.Mask(err.Error()))), IsError: true}
}

// ResultEvent returns the event that ends a call with a result.
func ResultEvent(id string, result tool.Result) session.ToolResult {
	end := session.ToolResult{Call: id, State: session.Completed, Content: slices.Clone(result.Content), ExitCode: result.ExitCode, Lost: result.Lost, Note: result.Note}
	if result.IsError {
		end.State = session.Failed
	}
	for i := range end.Content {
		end.Content[i].Text = validUTF8(end.Content[i].Text)
	}
	return end
}

// validUTF8 repairs text before it is logged. The store would repair it too, and the
// history would then differ after a restart.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
