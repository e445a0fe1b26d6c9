// Package report owns the account of a piece of work: how it has ended, and what it has changed and
// cost. All of it is computed from the session's log, so the model cannot make it look better.
package report

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// A Report tells of the last goal, or else of the work on the last prompt.
type Report struct {
	Session string `json:"id"`
	// Outcome is empty while the work goes on. Why may give its cause.
	Outcome session.Outcome `json:"outcome,omitempty"`
	Why     string          `json:"why,omitempty"`
	Goal    session.Goal    `json:"goal,omitzero"`
	Checks  Checks          `json:"checks,omitzero"`
	Changes
	Started time.Time `json:"started"`
	// Ended is zero while the work goes on.
	Ended time.Time `json:"ended,omitzero"`
	// Cost is in US dollars.
	Cost float64 `json:"cost"`
	// Refused has the title of each call or request that was not allowed, and Running that of each task.
	Refused   []string `json:"refused,omitempty"`
	Running   []string `json:"running,omitempty"`
	LastWords string   `json:"lastWords,omitempty"`
	// Branch is set for a session in a worktree.
	Branch string `json:"branch,omitempty"`
}

// Checks are the runs of a goal's check that have ended.
type Checks struct {
	Runs int `json:"runs"`
	// The rest is of the last run. ExitCode is nil if it has none.
	Passed   bool   `json:"passed"`
	ExitCode *int   `json:"exitCode,omitempty"`
	Output   string `json:"output,omitempty"`
}

// A Source is what a report is made of.
type Source struct {
	Info    session.Info
	Records []session.Record
	// IsOpen says whether any process has the session open.
	IsOpen bool
	// Tasks are the session's.
	Tasks []session.Task
	// Undoer reads what the session's commands have changed.
	Undoer *undo.Undoer
}

// Of returns the report. It reports false if the session has had no prompt.
func Of(ctx context.Context, from Source) (_ Report, exists bool) {
	w := readWork(from.Records)
	if w.Started.IsZero() {
		return Report{}, false
	}
	r := w.Report
	r.Session, r.Branch = from.Info.ID, w.state.Worktree.Branch
	r.Outcome, r.Cost, r.LastWords = w.state.Outcome(from.IsOpen), w.state.Spent-w.spentBefore, w.lastWords()
	r.Why = w.why(r.Outcome)
	switch {
	case r.Outcome == "":
	case w.state.Work.Outcome == "": // it was cut off, and nothing has recorded that yet
		r.Ended = from.Records[len(from.Records)-1].At
	default:
		r.Ended = w.state.Work.Ended
	}
	for _, t := range from.Tasks {
		if !t.State.Ended() {
			r.Running = append(r.Running, t.Title+" (task "+t.ID+")")
		}
	}
	events := fold.EffectiveLogOf(from.Records).Since(w.start)
	r.Changes = ChangesOf(ctx, from.Undoer, WorkFolder(from.Info, from.Records), events)
	r.noteSuspects(r.Goal.Check)
	return r, true
}

// WorkFolder returns the folder in which a session works: its own, or the same in its worktree.
func WorkFolder(info session.Info, records []session.Record) string {
	if len(records) > 0 {
		if tree, ok := records[0].Event.(session.Worktree); ok {
			return tree.Dir
		}
	}
	return info.Dir
}

// work is the fold of a log that finds its last piece of work.
type work struct {
	Report
	state fold.State
	// start is the place in the log of its first prompt.
	start       int
	spentBefore float64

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
			w = &work{Report: Report{Started: r.At}, state: w.state, start: i, spentBefore: w.state.Spent}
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
		w.Goal, w.Checks = e, Checks{}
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
	case session.Permission:
		if asked := w.state.Call(e.Call); asked != nil && asked.Private && !e.Allowed { // any other has a result that says so
			w.Refused = append(w.Refused, asked.Title)
		}
	case session.ToolResult:
		if call != nil {
			w.noteResult(call, e)
		}
	}
}

func (w *work) noteResult(call *fold.OpenCall, end session.ToolResult) {
	switch {
	case end.Refused && !call.Private:
		w.Refused = append(w.Refused, call.Title)
	case call.ID == w.state.Goal.Check.Call && !call.Started.IsZero() && end.State != session.Cancelled:
		w.Checks = Checks{Runs: w.Checks.Runs + 1, Passed: end.State == session.Completed, ExitCode: end.ExitCode}
		w.Checks.Output = strings.TrimSpace(strings.TrimSuffix(session.TextOf(end.Content), end.Note))
	}
}

// lastWords returns the last reply that had any.
func (w *work) lastWords() string { return cmp.Or(strings.TrimSpace(w.said.String()), w.saidBefore) }

func (w *work) why(outcome session.Outcome) string {
	switch {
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

// WhyStopped words the cause of a turn's early end. warning is what the user was told of a limit.
func WhyStopped(reason session.StopReason, warning string) string {
	switch reason {
	case session.StopSteps:
		return cmp.Or(warning, "a limit was reached")
	case session.StopLength:
		return "the model's token limit cut its replies off"
	case session.StopRefusal:
		return "the model refused to go on"
	default:
		return "you stopped it"
	}
}
