package goal

import (
	"context"
	"fmt"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// A Verdict says what becomes of a turn whose model is done.
type Verdict int

const (
	// NoGoal leaves the turn to end as any does.
	NoGoal Verdict = iota
	// GoOn has the model read what has come: the check's output, a message or a task's result.
	GoOn
	// Later ends the turn with the goal open. What it waits for opens the next.
	Later
	// Passed is for a check that has passed. The caller ends the goal, unless a hook objects.
	Passed
	// Ended is for a goal that has ended without being reached.
	Ended
)

// maxIdleFailures is how many checks in a row may fail while the model changes no file.
const maxIdleFailures = fold.FailuresKept - 1

// Check is called when the model is done. It runs the goal's check, or goes on with the
// one that has begun, until there is a verdict.
func (r *Runner) Check(t *turns.Turn) Verdict {
	ctx := t.Context()
	for {
		var (
			g       fold.Goal
			verdict Verdict
			decided bool
		)
		err := r.opts.Journal.Await(ctx, func(tx *journal.Tx) bool {
			r.cancelChecks(tx)
			verdict, decided = r.verdictWithoutCheck(tx)
			g = tx.State.Goal
			return decided || g.GivenUp != "" || g.Check.State != fold.CheckRunning
		})
		switch {
		case err != nil || ctx.Err() != nil:
			return GoOn // which finds the turn cancelled
		case decided:
			return verdict
		case g.GivenUp != "":
			r.End(ctx, session.OutcomeStuck, whyGivenUp(g.GivenUp))
			return Ended
		case !g.Check.Counts():
			r.opts.RunCheck(t, g.Goal.Check)
		default:
			return r.judge(ctx, g)
		}
	}
}

// verdictWithoutCheck reports false if it is time to run the check, or to judge the goal.
func (r *Runner) verdictWithoutCheck(tx *journal.Tx) (_ Verdict, decided bool) {
	s, work := &tx.State, r.opts.Turns
	// A result that would open no turn is not waited for. A question is, since the user must be able to answer.
	holdsCheckBack := func(c *fold.OpenCall) bool {
		return c.IsResultExpected() && (work.ResultsWake(tx) || len(c.Relayed) > 0)
	}
	switch {
	case !s.Goal.Open:
		return NoGoal, true
	case work.HasNews(tx):
		return GoOn, true
	case s.Goal.GivenUp != "", s.GoalIsDue():
		return 0, false
	}
	return Later, s.HasCall(holdsCheckBack) || s.Goal.Check.State == fold.CheckRunning && work.Wakes(tx)
}

// judge acts on a check that has ended.
func (r *Runner) judge(ctx context.Context, g fold.Goal) Verdict {
	switch g.Check.State {
	case fold.CheckPassed:
		return Passed
	case fold.CheckCancelled:
		r.End(ctx, session.OutcomeStopped, "you cancelled its check")
	case fold.CheckRefused:
		r.End(ctx, session.OutcomeStuck, "the mode, a rule or a hook does not let its check run")
	default:
		if r.makesProgress(ctx, g.Failures) {
			return GoOn
		}
		r.End(ctx, session.OutcomeStuck, fmt.Sprintf("the check failed %d times with no file changed", maxIdleFailures))
	}
	return Ended
}

// makesProgress reports whether the model has changed a file on the way to the last failures.
func (r *Runner) makesProgress(ctx context.Context, failures []string) bool {
	if len(failures) < maxIdleFailures {
		return true
	}
	var since string
	if len(failures) > maxIdleFailures {
		since = failures[0]
	}
	changes := r.opts.Changes(ctx, since)
	return len(changes.Files) > 0 || changes.Gap != ""
}
