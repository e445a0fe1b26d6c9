package fold

import (
	"cmp"
	"time"

	"github.com/belay/belay/session"
)

// Work is what has become of the user's last prompt, through all the turns that it has led to.
type Work struct {
	// Outcome is empty until the work has ended.
	Outcome session.Outcome
	Ended   time.Time
	// GoesOn is set between two turns of the work.
	GoesOn bool
	// Unattended is that of the prompt.
	Unattended bool
	// Crashes counts the turns in the middle of which belay was killed.
	Crashes int
	// Undone counts the undos since, less the redos.
	Undone int
	// Ran is set once a call of the model's has run, and Refused once one was refused.
	Ran, Refused bool
}

func wasCutOff(e session.TurnEnd) bool { return OutcomeOf(e) == session.OutcomeCutOff }

// OutcomeOf returns the outcome that the end of a turn tells of, also in an older log.
func OutcomeOf(e session.TurnEnd) session.Outcome {
	switch {
	case e.Outcome != "" || e.GoesOn:
		return e.Outcome
	case e.Reason == session.StopInterrupted || e.Detached:
		return session.OutcomeCutOff
	case e.Reason == session.StopDone:
		return session.OutcomeDone
	case e.Reason == session.StopError:
		return session.OutcomeFailed
	}
	return session.OutcomeStopped
}

// WithOutcome completes the event that is to end the open turn. resultsWake says whether a
// task's result would open another.
func (s *State) WithOutcome(e session.TurnEnd, resultsWake bool) session.TurnEnd {
	switch isDone := e.Reason == session.StopDone; {
	case s.Goal.End.Outcome != "":
		e.Outcome = s.Goal.End.Outcome
	case isDone && (s.Goal.Open || resultsWake && s.ExpectsTaskResult()):
		e.GoesOn = true
	case e.Reason == session.StopError && resultsWake && s.HasCall(func(c *OpenCall) bool { return c.IsResultExpected() || c.IsCheck() }):
		e.GoesOn = true // that result has the model try again
	case isDone && s.Work.Refused && !s.Work.Ran:
		e.Outcome = session.OutcomeStuck
	default:
		e.Outcome = OutcomeOf(e)
	}
	return e
}

// Outcome returns how the work has ended, or "" if it has not. isOpen says whether any process
// has the session open, without which the work cannot go on.
func (s *State) Outcome(isOpen bool) session.Outcome {
	switch {
	case s.Work.Undone > 0:
		return session.OutcomeStopped
	case s.Work.GoesOn && !s.Goal.Open && !s.ExpectsTaskResult(): // its last task was cancelled
		return session.OutcomeStopped
	case (s.Work.GoesOn || s.TurnOpen) && !isOpen:
		return cmp.Or(s.Work.Outcome, session.OutcomeCutOff)
	}
	return s.Work.Outcome
}

// trackWork must run before Apply has changed the rest of the state.
func (s *State) trackWork(r session.Record) {
	w := &s.Work
	switch e := r.Event.(type) {
	case session.Prompt:
		if !s.Prompted {
			*w = Work{}
		}
		w.Outcome, w.Unattended = "", e.Unattended
	case session.Woken:
		w.Outcome, w.GoesOn, w.Undone = "", false, 0
	case session.Undo:
		w.Undone++
		if w.GoesOn || w.Outcome == session.OutcomeCutOff { // no redo carries it on
			w.Outcome, w.GoesOn = session.OutcomeStopped, false
		}
	case session.Redo:
		w.Undone = max(w.Undone-1, 0)
	case session.Goal: // it may have replaced another
		w.Outcome = ""
	case session.GoalEnd:
		w.Outcome, w.Ended, w.GoesOn = e.Outcome, r.At, false
	case session.TurnEnd:
		w.Outcome, w.Ended, w.GoesOn = OutcomeOf(e), r.At, e.GoesOn
		if e.Reason == session.StopInterrupted {
			w.Crashes++
		}
	case session.CallStarted:
		c := s.calls[e.Call]
		w.Ran = w.Ran || c != nil && !c.Direct && c.Activity != session.Thinking
	case session.ToolResult:
		c := s.calls[e.Call]
		w.Refused = w.Refused || c != nil && !c.Direct && e.Refused
	}
}
