// Package turns owns a session's turns: admitting a message, waking the model for a
// task's result, ending a turn, and the status that the frontend sees of all that.
//
// The model has at most one turn at a time. Slash commands run beside it, so that
// they are answered while it waits.
package turns

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Options connect the turns to the rest of a session.
type Options struct {
	Journal *journal.Journal
	Front   *frontend.Slot
	// Life ends every turn, and Work counts their goroutines.
	Life context.Context
	Work *sync.WaitGroup
	// Policy returns the setting tasks.turn.
	Policy func() config.TurnPolicy
	// RunModel is the model's turn.
	RunModel Func
	// EndCalls returns the events that end a turn's foreground calls.
	EndCalls func(tx *journal.Tx, ids []string, detached bool) []session.Event
}

// Turns is safe for concurrent use.
type Turns struct {
	opts  Options
	state journal.Guarded[state]
}

type state struct {
	model     *Turn   // the model's open turn
	exclusive *Turn   // the command that prompts must wait for
	all       []*Turn // those, and the other commands
	// preparing holds the messages that are not in the log yet.
	preparing map[*Preparation]bool
	closing   bool // no new work may start
	// unstored is the last prompt, if it has joined a turn but could not be written to disk.
	// Its sender got an error, and may send it again.
	unstored []session.Part
	// wakesOnResults is set while tasks run that began with a previous frontend. Their
	// results open a turn, whatever the frontend is now.
	wakesOnResults bool

	statusDirty bool
	ended       Result // of the newest turn, until that is reported
}

// New returns the turns of a session, and starts to watch for results that wake the model.
func New(opts Options) *Turns {
	ts := &Turns{opts: opts}
	opts.Journal.Update(func(tx *journal.Tx) {
		ts.state.In(tx).preparing = map[*Preparation]bool{}
		tx.Observe(ts.observe)
		tx.AfterUpdate(ts.publishStatus)
	})
	opts.Work.Go(ts.wakeOnNews)
	return ts
}

// start runs a turn whose opening event is in the journal. If that could not be
// stored, the turn ends at once with the error.
func (ts *Turns) start(tx *journal.Tx, t *Turn, run Func, unstored error) {
	t.done = make(chan struct{})
	t.ctx, t.cancel = context.WithCancel(ts.opts.Life)
	s := ts.state.In(tx)
	s.all, s.statusDirty = append(s.all, t), true
	if unstored != nil {
		run = func(*Turn) (session.StopReason, error) { return session.StopError, unstored }
	}
	ts.opts.Work.Go(func() {
		for ended := false; !ended; {
			reason, err := fault.CallCatchingPanic(func() (session.StopReason, error) { return run(t) })
			ended = journal.Get(ts.opts.Journal, func(tx *journal.Tx) bool { return ts.end(tx, t, reason, err) })
		}
	})
}

// end returns false if a message or a result has come in the turn's last moment, so that it must go on.
func (ts *Turns) end(tx *journal.Tx, t *Turn, reason session.StopReason, err error) bool {
	s := ts.state.In(tx)
	switch {
	case t.ctx.Err() != nil:
		reason, err = session.StopCancelled, nil
	case err != nil:
		reason = session.StopError
	case reason != session.StopSteps && reason != session.StopCancelled && t == s.model && (ts.HasNews(tx) || tx.State.GoalIsDue()):
		return false
	}
	slog.Debug("turn ended", "session", ts.opts.Journal.Log().Info().ID, "reason", reason, "error", err)
	defer close(t.done)
	defer t.cancel()
	ids, detached := *t.calls.In(tx), errors.Is(context.Cause(t.ctx), tool.ErrDetached)
	events := ts.opts.EndCalls(tx, ids, detached)
	if t == s.model {
		end := ts.WithOutcome(tx, session.TurnEnd{Reason: reason, Detached: detached})
		if err != nil {
			end.Error = redact.String(err.Error())
		}
		s.model, events = nil, append(events, end)
		// Drop a prompt that the model has refused, or it would refuse the next ones too.
		// Keep it if tools have run, so that the model still knows what they did.
		if reason == session.StopRefusal && tx.State.Prompted && !tx.State.Called && len(ids) == 0 {
			events = append(events, session.Undo{})
		}
	}
	if t == s.exclusive {
		s.exclusive = nil
	}
	s.all, s.statusDirty = slices.DeleteFunc(s.all, func(other *Turn) bool { return other == t }), true
	if s.ended.Err == nil {
		s.ended = Result{Reason: reason, Err: err}
	}
	tx.Wake()
	if failed := tx.Commit(events...); failed != nil && err == nil {
		reason, err = session.StopError, failed
	}
	s.wakesOnResults = s.wakesOnResults && tx.State.ExpectsTaskResult()
	t.result, t.front = Result{reason, err, *t.usage.In(tx)}, ts.opts.Front.Local(tx)
	ts.publishStatus(tx) // before whoever waits for the turn has the frontend catch up
	return true
}

// WithOutcome completes the event that would end the model's turn now.
func (ts *Turns) WithOutcome(tx *journal.Tx, end session.TurnEnd) session.TurnEnd {
	return tx.State.WithOutcome(end, ts.ResultsWake(tx))
}

// Cancel cancels every turn but the one given, which may be nil, and the messages that are
// being prepared. It returns those turns.
func (ts *Turns) Cancel(except *Turn) (cancelled []*Turn) {
	ts.opts.Journal.Update(func(tx *journal.Tx) {
		s := ts.state.In(tx)
		s.wakesOnResults = false
		tx.Wake()
		for _, t := range s.all {
			if t != except {
				t.cancel()
				cancelled = append(cancelled, t)
			}
		}
		for p := range s.preparing {
			p.cancel()
		}
	})
	return cancelled
}

// CancelModel cancels the model's turn, if one is open.
func (ts *Turns) CancelModel() {
	if t := journal.Get(ts.opts.Journal, ts.Model); t != nil {
		t.Cancel()
	}
}

// Stop is Cancel, and waits until that has taken effect. It reports whether there was a turn.
func (ts *Turns) Stop(ctx context.Context, except *Turn) bool {
	cancelled := ts.Cancel(except)
	for _, t := range cancelled {
		select {
		case <-t.done:
		case <-ctx.Done():
		}
	}
	return len(cancelled) > 0
}

// Idle reports whether no turn is open.
func (ts *Turns) Idle(tx *journal.Tx) bool { return len(ts.state.In(tx).all) == 0 }

// Model returns the model's open turn, or nil.
func (ts *Turns) Model(tx *journal.Tx) *Turn { return ts.state.In(tx).model }

// Close lets no new work start. It reports whether it is the first to.
func (ts *Turns) Close(tx *journal.Tx) bool {
	s := ts.state.In(tx)
	first := !s.closing
	s.closing = true
	tx.Wake()
	return first
}

// Closed reports whether Close has been called.
func (ts *Turns) Closed(tx *journal.Tx) bool { return ts.state.In(tx).closing }
