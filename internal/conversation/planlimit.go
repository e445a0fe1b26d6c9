package conversation

import (
	"cmp"
	"fmt"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

const (
	// maxPlanWait covers a plan's window of five hours. A week's limit is not waited for.
	maxPlanWait = 6 * time.Hour
	// planProbe is the pause between two tries when OpenAI names no time for the reset.
	planProbe = 15 * time.Minute
	// minPlanProbe is the least pause once a reset has failed to come at the time that was named.
	minPlanProbe = time.Minute
)

// A planWait is a turn's wait for a plan's limit to reset. It outlasts a request, since one that is made
// anew, as when a task's result arrives, must not start the six hours again.
type planWait struct {
	// deadline is zero unless the turn waits.
	deadline time.Time
	// isPaused is set between two tries.
	isPaused bool
}

// IsAtPlanLimit reports whether the turn is waiting for a plan's limit to reset.
func (c *Conversation) IsAtPlanLimit(tx *journal.Tx) bool {
	return c.requester.planWait.In(tx).isPaused
}

// endPlanWait ends the wait when a model has answered, or the turn is over.
func (r *requester) endPlanWait(tx *journal.Tx, record session.Record, _ *fold.OpenCall) {
	switch record.Event.(type) {
	case session.StepEnd, session.TurnEnd:
		*r.planWait.In(tx) = planWait{}
	}
}

// endPlanPause comes before each try.
func (r *requester) endPlanPause() {
	r.journal.Update(func(tx *journal.Tx) {
		if wait := r.planWait.In(tx); wait.isPaused {
			wait.isPaused = false
			tx.Wake()
		}
	})
}

// nextTryAtPlanLimit is [requester.nextTry] for a plan's limit, which no quick retry gets past. A turn that has
// begun to wait goes on doing so when the user comes to look.
func (r *requester) nextTryAtPlanLimit(failures *outage, failure *model.Failure, policy retryPolicy) (time.Duration, error) {
	if policy.switchToFallback != nil && policy.switchToFallback(failure) {
		return 0, errSwitchedToFallback
	}
	deadline := journal.Get(r.journal, func(tx *journal.Tx) time.Time { return r.planWait.In(tx).deadline })
	wait, left, isNew := cmp.Or(failure.Wait, planProbe), time.Until(deadline), deadline.IsZero()
	switch {
	case !policy.mayWaitThroughOutage || isNew && !r.isUnwatched():
		return 0, failure
	case isNew:
		deadline, left = time.Now().Add(maxPlanWait), maxPlanWait
	case left <= 0:
		return 0, fmt.Errorf("%w (belay has waited for six hours)", failure)
	default:
		wait = max(wait, minPlanProbe)
	}
	if failure.Wait > left {
		return 0, fmt.Errorf("%w (belay waits for six hours at most)", failure)
	}
	isFirstTry := !failures.isAtPlanLimit
	failures.isAtPlanLimit = true
	if isNew || isFirstTry && !r.isUnwatched() { // a user who has just written must hear why nothing happens
		plan := "belay waits for the reset."
		if failure.Wait == 0 {
			plan = fmt.Sprintf("belay waits for the reset, and tries every %.0f minutes until %s.", planProbe.Minutes(), deadline.Format("15:04 MST"))
		}
		r.journal.Warn(withoutAdvice(failure) + "\n" + plan + " Cancel, or write /stop, to give up.")
	}
	return min(wait, left), journal.Get(r.journal, func(tx *journal.Tx) error {
		*r.planWait.In(tx) = planWait{deadline: deadline, isPaused: true}
		tx.Wake()
		return tx.Commit() // whoever sees the wait from another process finds its reason in the log
	})
}
