// Package calls owns a session's running tool calls: their order, moving them to the
// background, their progress and questions, their end, and the list of tasks.
package calls

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Options connect the calls to the rest of a session.
type Options struct {
	Journal *journal.Journal
	Front   *frontend.Slot
	// Life ends, with the cause [tool.ErrDetached], when the session leaves this
	// process. Work counts its goroutines.
	Life context.Context
	Work *sync.WaitGroup
	// Finish makes the result that the model reads of what a tool has returned.
	Finish func(ctx context.Context, call session.ToolCall, result tool.Result) tool.Result
	// BeforeOutput is called before a piece of a running call's output is read for the model.
	BeforeOutput func()
	// Ended is called after each call's end.
	Ended func()
	// Resume is [tool.Tool.Resume] of the tool that the handle names.
	Resume func(tool.Handle) (tool.Func, error)
	// ToolsChanged returns a channel that is closed when a failed Resume is worth another try.
	ToolsChanged func() <-chan struct{}
}

// Calls is safe for concurrent use.
type Calls struct {
	opts  Options
	state journal.Guarded[state]
}

type state struct {
	running map[string]*call // by ID, until their goroutines end
	ticking bool
	// relayedIDs are the IDs by which questions in the conversation are answered from outside.
	relayedIDs map[questionKey]string
}

// New returns the calls of a session, of which none runs yet.
func New(opts Options) *Calls {
	cs := &Calls{opts: opts}
	opts.Journal.Update(func(tx *journal.Tx) {
		cs.state.In(tx).running = map[string]*call{}
		cs.state.In(tx).relayedIDs = map[questionKey]string{}
		tx.Observe(cs.forgetRelayedID)
		tx.Observe(cs.logEnd)
		tx.Observe(cs.makeWayForMessage)
	})
	return cs
}

// NewID returns nine letters and digits, which the strictest provider takes.
func NewID() string { return strings.ToLower(rand.Text()[:9]) }

// ByUser is a reason for cancelling.
const ByUser = "the user asked for it"

func (cs *Calls) logEnd(_ *journal.Tx, r session.Record, c *fold.OpenCall) {
	end, ok := r.Event.(session.ToolResult)
	if !ok || c == nil {
		return
	}
	var took time.Duration
	if !c.Started.IsZero() {
		took = r.At.Sub(c.Started)
	}
	slog.Debug("tool call", "session", cs.opts.Journal.Log().Info().ID, "call", c.ID, "tool", c.Name, "state", end.State, "ms", took.Milliseconds())
}

// makeWayForMessage lets the model read a message at once if the turn waits for the user. A call that has not
// started gives way. One that is running moves to the background, and its request stays.
func (cs *Calls) makeWayForMessage(tx *journal.Tx, r session.Record, _ *fold.OpenCall) {
	_, isMessage := r.Event.(session.Prompt)
	if user := cs.opts.Front.Lead(tx); !isMessage || user == nil || !user.WritesPastRequests || !cs.opts.Front.Pending.Any(tx) {
		return
	}
	cs.opts.Front.UserWrote(tx)
	for _, c := range cs.state.In(tx).running {
		if yield := c.state.In(tx).yield; yield != nil && yield.Stop() {
			yield.Reset(0)
		}
	}
}

// newCall takes a nil t for a call from before a restart.
func (cs *Calls) newCall(id string, t *turns.Turn) *call {
	c := &call{calls: cs, journal: cs.opts.Journal, id: id, turn: t, done: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(cs.opts.Life)
	c.stream.call = c
	c.throttle.shown = time.Now().Add(-throttleInterval)
	return c
}

// launch runs an open call's function.
func (cs *Calls) launch(tx *journal.Tx, c *call, run tool.Func) {
	s, made := cs.state.In(tx), tx.State.Call(c.id).ToolCall
	s.running[c.id] = c
	c.state.In(tx).silence.reset()
	cs.opts.Work.Go(func() {
		result, err := fault.CallCatchingPanic(func() (tool.Result, error) { return run(c.ctx, c) })
		if err != nil {
			result = Failure(err)
		} else {
			c.flushOutput()
		}
		finishing := c.ctx
		if err == nil && finishing.Err() != nil && c.wasCancelledTask() {
			finishing = cs.opts.Life // its result still passes the hooks
		}
		result = cs.opts.Finish(finishing, made, result)
		c.journal.Update(func(tx *journal.Tx) { c.finish(tx, result, err) })
		cs.opts.Ended()
	})
	if !s.ticking {
		s.ticking = true
		cs.opts.Work.Go(cs.tick)
	}
}

// ShowProgress shows a new frontend how far each call is.
func (cs *Calls) ShowProgress(tx *journal.Tx, to *frontend.Attachment) {
	for _, open := range tx.State.Calls() {
		if open.HasHandle() || open.IsTask() {
			to.ShowOnly(session.Record{At: time.Now(), Event: session.TaskStatus{Call: open.ID, Progress: open.Progress}})
		}
		if c := cs.state.In(tx).running[open.ID]; c != nil {
			to.ShowOutput(tx, open.ID, c.state.In(tx).printed)
		}
	}
}

// NoneRunning reports whether every call's goroutine has ended.
func (cs *Calls) NoneRunning(tx *journal.Tx) bool { return len(cs.state.In(tx).running) == 0 }

// abort cancels a call, and returns the event that ends it. The call's goroutine
// tells its server meanwhile, so no one waits for the network.
func (cs *Calls) abort(tx *journal.Tx, open *fold.OpenCall, why string) session.Event {
	text, rest, output := "The call did not run: "+why+".", "", ""
	if c := cs.state.In(tx).running[open.ID]; c != nil {
		c.cancel()
		if own := c.state.In(tx); open.HasHandle() {
			own.cancelled, own.awaitingFirstStatus = new(*open), true
		}
		text = "The call was cancelled, because " + why + ". It may have done part of its work."
		if open.OutputRead > 0 {
			rest = text + " Its last output is not shown."
		}
		if output = strings.TrimSpace(open.Progress.Output); output != "" {
			text += " Its last output:\n"
		}
	}
	return session.ToolResult{Call: open.ID, State: session.Cancelled, Content: session.Plain(text + output), Rest: rest, Note: text, Stopped: true}
}

// EndForeground returns the events that end a turn's calls, other than those in the
// background. When belay is going away, those that have started run on too.
func (cs *Calls) EndForeground(tx *journal.Tx, ids []string, detached bool) (events []session.Event) {
	for _, id := range ids {
		if open := tx.State.Call(id); open != nil && !open.Background && (!detached || open.Started.IsZero()) {
			events = append(events, cs.abort(tx, open, "its turn ended"))
		}
	}
	return events
}

// Abort ends one running call, and does not wait until its server has been told.
func (cs *Calls) Abort(tx *journal.Tx, id, why string) error {
	open := tx.State.Call(id)
	if open == nil || cs.state.In(tx).running[id] == nil {
		return fault.Invalid("the session has no running call %q", id)
	}
	return tx.Commit(cs.abort(tx, open, why))
}

// Cancel ends running calls, and waits until their servers have been told.
func (cs *Calls) Cancel(ctx context.Context, ids []string, why string) error {
	var cancelled []*call
	err := journal.Get(cs.opts.Journal, func(tx *journal.Tx) error {
		var events []session.Event
		for _, id := range ids {
			if open, c := tx.State.Call(id), cs.state.In(tx).running[id]; open != nil && c != nil && cs.opts.Life.Err() == nil {
				cancelled, events = append(cancelled, c), append(events, cs.abort(tx, open, why))
			}
		}
		return tx.Commit(events...)
	})
	for _, c := range cancelled {
		select {
		case <-c.done:
			err = errors.Join(err, c.stopErr)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

// CancelAll is Cancel for every call but those in except. It returns how many there were.
func (cs *Calls) CancelAll(ctx context.Context, why string, except ...string) (int, error) {
	var ids []string
	cs.opts.Journal.Update(func(tx *journal.Tx) {
		for _, c := range tx.State.Calls() {
			if !c.Private && !slices.Contains(except, c.ID) {
				ids = append(ids, c.ID)
			}
		}
	})
	return len(ids), cs.Cancel(ctx, ids, why)
}
