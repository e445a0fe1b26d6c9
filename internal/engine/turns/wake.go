package turns

import (
	"context"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// Wakes reports whether a turn ends while its tasks run, and each result opens another.
func (ts *Turns) Wakes(tx *journal.Tx) bool {
	lead := ts.opts.Front.Lead(tx)
	return lead != nil && ts.WakesFor(lead)
}

// WakesFor reports whether a frontend can show a turn that a result has opened.
func (ts *Turns) WakesFor(attached *frontend.Attachment) bool {
	switch style, policy := attached.Turns, ts.opts.Policy(); style {
	case frontend.TurnWaitsByDefault:
		return policy == config.TurnEnd
	case frontend.TurnEndsByDefault:
		return policy != config.TurnWait
	default:
		return style == frontend.TurnEnds
	}
}

// BlocksUser reports whether the user cannot write until the model's turn has ended,
// although a task's result would open the next.
func (ts *Turns) BlocksUser(tx *journal.Tx) bool {
	return ts.Wakes(tx) && ts.opts.Front.Lead(tx).Turns != frontend.TurnEnds
}

// HasNews reports whether there is a message or a task's result that the model has yet to read.
func (ts *Turns) HasNews(tx *journal.Tx) bool {
	return tx.State.Unread || tx.State.TaskUnread && ts.ResultsWake(tx)
}

// MovedSetting holds the folder that a session has left, from its move until the next
// prompt. Meanwhile no turn starts by itself: the work was asked for in another place.
const MovedSetting = "movedFrom"

// JustMoved reports whether the session has moved since its last prompt.
func JustMoved(tx *journal.Tx) bool { return tx.State.Settings[MovedSetting] != "" }

// ResultsWake reports whether a task's result opens a turn. After a goal's end it waits for the next
// prompt, since no check would cover what the model did then.
func (ts *Turns) ResultsWake(tx *journal.Tx) bool {
	return !JustMoved(tx) && tx.State.Goal.End.Outcome == "" && (ts.state.In(tx).wakesOnResults || ts.opts.Front.Any(tx, ts.WakesFor))
}

// KeepWakingOnResults is called before the frontend leaves or is replaced. The results that would have
// woken the model with that frontend still do, until the user cancels.
func (ts *Turns) KeepWakingOnResults(tx *journal.Tx) {
	s := ts.state.In(tx)
	s.wakesOnResults = s.model != nil && s.model.ctx.Err() == nil || ts.ResultsWake(tx) && tx.State.ExpectsTaskResult()
}

// Continue goes on with work that was cut off. It is not for a session that has [JustMoved].
func (ts *Turns) Continue(tx *journal.Tx) {
	ts.state.In(tx).wakesOnResults = true
	if tx.State.Unfinished {
		tx.Record(session.Remark{Text: "belay was restarted in the middle of this turn. Go on where you were, and do not repeat what is done."})
	}
	ts.wake(tx, &Turn{Continues: true})
	_ = tx.Commit() // so that no other process takes the work for cut off; the turn's end reports a store that still fails
}

// AtWork reports whether a turn is open, or a result will open one.
func (ts *Turns) AtWork(tx *journal.Tx) bool {
	return !ts.Idle(tx) || ts.ResultsWake(tx) && tx.State.ExpectsTaskResult()
}

// AwaitNews spends no tokens until the model has something to read. It returns
// false if the turn should end instead: nothing is left to wait for, or a result
// would open the next turn.
func (ts *Turns) AwaitNews(ctx context.Context) (news bool) {
	_ = ts.opts.Journal.Await(ctx, func(tx *journal.Tx) bool {
		news = ts.HasNews(tx)
		return news || ts.Wakes(tx) || !tx.State.Awaiting()
	})
	return news
}

func (ts *Turns) dueToWake(tx *journal.Tx) bool {
	s := ts.state.In(tx)
	return s.model == nil && s.exclusive == nil && !s.closing && (tx.State.TaskUnread || tx.State.GoalIsDue()) && ts.ResultsWake(tx)
}

// wake is the only place where a turn starts without a message.
func (ts *Turns) wake(tx *journal.Tx, t *Turn) {
	tx.Record(session.Woken{})
	ts.state.In(tx).model = t
	ts.start(tx, t, ts.opts.RunModel, nil)
}

func (ts *Turns) wakeOnNews() {
	_ = ts.opts.Journal.Await(ts.opts.Life, func(tx *journal.Tx) bool {
		if ts.dueToWake(tx) {
			ts.wake(tx, new(Turn))
		}
		return false // for as long as the session lives
	})
}
