// Package report owns the account of a piece of work: how it has ended, and what it has changed and
// cost. All of it is computed from the session's log, so the model cannot make it look better.
package report

import (
	"cmp"
	"context"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/redact"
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
	// Unreached is the check of an earlier goal that was not reached, if this work has no goal.
	Unreached string `json:"unreachedCheck,omitempty"`
	// SetupFailed is set if worktree.setup has.
	SetupFailed bool `json:"setupFailed,omitempty"`
	// Changes are those of the whole session if it has a worktree, since a merge brings them all.
	// A goal's include those of the goals before it that were not reached.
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
	// Warning is what belay has said under the output of one that passed.
	Warning string `json:"warning,omitempty"`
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
	if r.Goal.Check == "" && w.state.Goal.IsUnreached {
		r.Unreached = w.state.Goal.Goal.Check
	}
	if r.Branch != "" {
		w.start = 0
	}
	events := withUsersCommands(fold.EffectiveLogOf(from.Records).Since(w.start))
	r.Changes = ChangesOf(ctx, from.Undoer, WorkFolder(from.Info, from.Records), events)
	r.noteSuspects(cmp.Or(r.Goal.Check, r.Unreached))
	r.mask()
	return r, true
}

// mask hides the secrets in what the log holds as it was typed or said.
func (r *Report) mask() {
	for _, text := range []*string{&r.Why, &r.Goal.Text, &r.Goal.Check, &r.Unreached, &r.Checks.Output, &r.LastWords} {
		*text = redact.String(redact.Mask(*text))
	}
	for _, titles := range [][]string{r.Refused, r.Running} {
		for i, title := range titles {
			titles[i] = redact.String(redact.Mask(title))
		}
	}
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
