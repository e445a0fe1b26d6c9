package turns

import (
	"cmp"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// observe counts tokens, and notes the events that may change the status.
func (ts *Turns) observe(tx *journal.Tx, r session.Record, call *fold.OpenCall) {
	switch s := ts.state.In(tx); e := r.Event.(type) {
	case session.StepEnd:
		s.model.count(tx, e.Usage)
	case session.SideRequest:
		cmp.Or(s.model, s.exclusive).count(tx, e.Usage)
	case session.Prompt, session.Yielded, session.Question, session.TaskOutput:
		s.statusDirty = true
	case session.Setting:
		s.statusDirty = s.statusDirty || e.Name == fold.TitleSetting
	case session.ToolResult:
		s.statusDirty = s.statusDirty || call != nil && call.Background
	case session.Undo, session.CompactionEnded: // the model may no longer have its text
		s.unstored = nil
	}
}

// ShowStatus gives a new frontend its first status.
func (ts *Turns) ShowStatus(tx *journal.Tx, to *frontend.Attachment) {
	s := ts.state.In(tx)
	if ts.opts.Front.Count(tx) == 1 { // how the work ended while no one was there is in the log
		s.statusDirty, s.ended = false, Result{}
	}
	ts.showStatus(tx, to, ts.status(tx))
}

// status counts a session that is about to wake as busy, so that no frontend sees it idle with a result unread.
func (ts *Turns) status(tx *journal.Tx) session.Status {
	return session.Status{Title: tx.State.Title, Busy: !ts.Idle(tx) || ts.dueToWake(tx)}
}

func (ts *Turns) publishStatus(tx *journal.Tx) {
	s := ts.state.In(tx)
	if !s.statusDirty || ts.opts.Front.Count(tx) == 0 {
		return
	}
	s.statusDirty = false
	status := ts.status(tx)
	if !status.Busy {
		status.Stop, status.Err = s.ended.Reason, s.ended.Err
		s.ended = Result{}
	}
	for _, attached := range ts.opts.Front.All(tx) {
		ts.showStatus(tx, attached, status)
	}
}

func (ts *Turns) showStatus(tx *journal.Tx, to *frontend.Attachment, status session.Status) {
	if ts.WakesFor(to) {
		status.Background = tx.State.Background()
	}
	to.ShowStatus(status)
}
