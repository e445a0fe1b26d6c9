package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// work is the fold of a log that finds its last piece of work.
type work struct {
	Report
	state fold.State
	// start is the place in the log of its first prompt, and goalStart that of the last goal's.
	start, goalStart int
	spentBefore      float64

	said       strings.Builder // the newest reply
	saidBefore string
	paragraphs view.Paragraphs
	// warning is the last one of the newest turn, and end that turn's.
	warning string
	end     session.TurnEnd
}

func readWork(records []session.Record) *work {
	w := new(work)
	for i, r := range records {
		if prompt, ok := r.Event.(session.Prompt); ok && !w.state.Prompted && !prompt.Resent && !w.state.Goal.Open {
			w = &work{Report: Report{Started: r.At}, state: w.state, start: i, goalStart: w.goalStart, spentBefore: w.state.Spent}
		}
		w.note(w.paragraphs.Apply(r).Event, w.state.Call(fold.CallOf(r.Event)))
		w.state.Apply(r)
	}
	return w
}

// note takes the call that the event is about, or nil.
func (w *work) note(event session.Event, call *fold.OpenCall) {
	switch e := event.(type) {
	case session.Prompt:
		if !w.state.Goal.Open { // it may have joined the turn in which a goal has ended
			w.Goal, w.Checks = session.Goal{}, Checks{}
		}
	case session.Goal:
		if w.state.Goal.IsUnreached {
			w.start = w.goalStart
		}
		w.Goal, w.Checks, w.goalStart = e, Checks{}, w.start
	case session.StepStart:
		w.saidBefore, w.warning = w.lastWords(), ""
		w.said.Reset()
	case session.Retracted:
		w.said.Reset()
	case session.Text:
		w.said.WriteString(e.Text)
	case session.Notice:
		if e.Level == session.LevelWarning {
			w.warning = e.Text
		}
	case session.TurnEnd:
		w.end = e
	case session.ToolResult:
		if call != nil {
			w.noteResult(call, e)
		}
	}
}

func (w *work) noteResult(call *fold.OpenCall, end session.ToolResult) {
	switch {
	case end.Refused, slices.Contains(consent.Cards, call.Name) && call.Private && end.State == session.Failed:
		w.Refused = append(w.Refused, call.Title)
	case call.Purpose == session.ForSetup:
		w.SetupFailed = end.State == session.Failed
	case call.ID == w.state.Goal.Check.Call && !call.Started.IsZero() && end.State != session.Cancelled:
		w.Checks = Checks{Runs: w.Checks.Runs + 1, Passed: end.State == session.Completed, ExitCode: end.ExitCode}
		w.Checks.Output = session.TextOf(end.Content)
		note := strings.TrimSpace(end.Note)
		if first, _, _ := strings.Cut(note, "\n"); first != "" { // the rest of it may have been cut
			w.Checks.Output, _, _ = strings.CutLast(w.Checks.Output, first)
		}
		w.Checks.Output = strings.TrimSpace(w.Checks.Output)
		if w.Checks.Passed {
			w.Checks.Warning = strings.TrimSpace(strings.TrimPrefix(note, "[exit code 0]"))
		}
	}
}

// lastWords returns the last reply that had any.
func (w *work) lastWords() string { return cmp.Or(strings.TrimSpace(w.said.String()), w.saidBefore) }

func (w *work) why(outcome session.Outcome) string {
	switch {
	case w.state.Work.Undone > 0 && w.end.Reason != session.StopRefusal:
		return "you have undone it"
	case w.state.Goal.End.Outcome != "":
		return w.state.Goal.End.Why
	case outcome == session.OutcomeFailed:
		return w.end.Error
	case outcome == session.OutcomeStuck:
		return "every call of the model's was refused"
	case outcome == session.OutcomeCutOff:
		return "belay ended before the work did"
	case outcome == session.OutcomeStopped:
		return WhyStopped(w.end.Reason, w.warning)
	}
	return ""
}
