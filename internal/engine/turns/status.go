package turns

import (
	"cmp"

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
func (ts *Turns) ShowStatus(tx *journal.Tx) {
	s := ts.state.In(tx)
	s.statusDirty, s.ended = true, Result{}
	ts.publishStatus(tx)
}

// publishStatus counts a session that is about to wake as busy, so that no frontend
// sees it idle with a result unread.
func (ts *Turns) publishStatus(tx *journal.Tx) {
	s, attached := ts.state.In(tx), ts.opts.Front.Current(tx)
	if !s.statusDirty || attached == nil {
		return
	}
	s.statusDirty = false
	status := session.Status{Title: tx.State.Title, Busy: len(s.all) > 0 || ts.dueToWake(tx)}
	if !status.Busy {
		status.Stop, status.Err = s.ended.Reason, s.ended.Err
		s.ended = Result{}
	}
	if ts.Wakes(tx) {
		status.Background = tx.State.Background()
	}
	attached.ShowStatus(status)
}
