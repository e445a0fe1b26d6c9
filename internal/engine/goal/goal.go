// Package goal owns a session's goal: running its check each time that the model is done, and
// deciding when the goal has ended. Where a goal stands is a fold of the log, [fold.Goal], so all
// of this goes on after a restart.
package goal

import (
	"context"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/report"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

const (
	// maxCheck is the length of the longest check, in bytes.
	maxCheck = 16 << 10
	// maxText is how much of a goal's prompt the model is reminded of, in bytes.
	maxText = 2 << 10
)

// New returns the goal that a prompt sets.
func New(text, check string) (session.Goal, error) {
	check = strings.TrimSpace(check)
	switch {
	case check == "":
		return session.Goal{}, fault.Invalid("a goal needs a command that proves it, such as `make test`")
	case len(check) > maxCheck:
		return session.Goal{}, fault.Invalid("the check has %d bytes, and the limit is %d; put it in a script", len(check), maxCheck)
	case strings.TrimSpace(text) == "":
		return session.Goal{}, fault.Invalid("a goal needs words that say what to do")
	}
	return session.Goal{Text: plaintext.Head(redact.MaskKnown(strings.TrimSpace(text)), maxText), Check: check}, nil
}

// Options connect a [Runner] to its session.
type Options struct {
	Journal *journal.Journal
	Turns   *turns.Turns
	Calls   *calls.Calls
	// RunCheck returns when the command has ended, or has moved to the background.
	RunCheck func(t *turns.Turn, command string)
	// Changes returns what the model has changed since a call, or since the last prompt for "".
	Changes func(ctx context.Context, since string) report.Changes
	// Report returns the session's report, if it has one.
	Report func(context.Context) (report.Report, bool)
}

// A Runner pursues the goals of one session. It is safe for concurrent use.
type Runner struct{ opts Options }

// NewRunner returns a session's runner.
func NewRunner(opts Options) *Runner { return &Runner{opts: opts} }

// Fact returns what the model must know of the goal. Its text is empty if there has never been one.
func Fact(g fold.Goal) session.Fact {
	fact := session.Fact{Topic: "goal"}
	switch {
	case g.Open:
		fact.Text = fmt.Sprintf("The user has set a goal: %s\nIt is reached when this command passes: %s\n"+
			"belay runs that each time you end a reply without a call, and gives you its output if it fails. "+
			"Do the work that was asked for: do not weaken the check or its tests, whose changes the user is shown. "+
			"The user may be away, so decide for yourself. If the goal cannot be reached, as when the sandbox keeps the check from passing, call %s.", g.Text, g.Goal.Check, fold.GiveUpTool)
	case g.Goal.Check != "":
		fact.Text = "The goal has ended, and none is open."
	}
	return fact
}

// End ends the open goal, cancels its check, and shows the user the report. It reports whether it has ended one.
func (r *Runner) End(ctx context.Context, outcome session.Outcome, why string) bool {
	j := r.opts.Journal
	ended := journal.Get(j, func(tx *journal.Tx) bool {
		g := tx.State.Goal
		isProved := g.Check.State == fold.CheckPassed && !g.Check.Stale // not if a message or another goal has come since
		if !g.Open || outcome == session.OutcomeDone && !isProved {
			return false
		}
		_ = tx.Commit(session.GoalEnd{Outcome: outcome, Why: why}) // the turn's end reports a store that still fails
		r.cancelChecks(tx)
		return true
	})
	if !ended {
		return false
	}
	if made, exists := r.opts.Report(context.WithoutCancel(ctx)); exists {
		j.Record(made.Notice())
	}
	return true
}

// Stop is End at the user's wish.
func (r *Runner) Stop(ctx context.Context) bool {
	return r.End(ctx, session.OutcomeStopped, report.WhyStopped(session.StopCancelled, ""))
}

// cancelChecks cancels each running check that can no longer prove anything.
func (r *Runner) cancelChecks(tx *journal.Tx) {
	current := tx.State.Goal.Check
	for _, c := range tx.State.Calls() {
		if c.IsCheck() && (c.ID != current.Call || current.Stale) {
			_ = r.opts.Calls.Abort(tx, c.ID, "its result is no longer needed") // one that has not started ends with its turn
		}
	}
}
