package turns

import (
	"context"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// Wakes reports whether a turn ends while its tasks run, and each result opens another.
func (ts *Turns) Wakes(tx *journal.Tx) bool {
	attached := ts.opts.Front.Current(tx)
	if attached == nil {
		return false
	}
	if policy := ts.opts.Policy(); attached.WakesIsGuess && (policy == config.TurnEnd || policy == config.TurnWait) {
		return policy == config.TurnEnd
	}
	return attached.Wakes
}

// HoldsUser reports whether the user cannot write until the model's turn has ended,
// although a task's result would open the next.
func (ts *Turns) HoldsUser(tx *journal.Tx) bool {
	return ts.Wakes(tx) && ts.opts.Front.Current(tx).WakesIsGuess
}

// HasNews reports whether the model has something to react to.
func (ts *Turns) HasNews(tx *journal.Tx) bool {
	return tx.State.Unread || tx.State.News && ts.Wakes(tx)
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
	return tx.State.News && s.model == nil && s.exclusive == nil && !s.closing && ts.Wakes(tx)
}

// wakeOnNews is the only place where a turn starts without a message.
func (ts *Turns) wakeOnNews() {
	_ = ts.opts.Journal.Await(ts.opts.Life, func(tx *journal.Tx) bool {
		if ts.dueToWake(tx) {
			tx.Record(session.Woken{})
			s := ts.state.In(tx)
			s.model = new(Turn)
			ts.start(tx, s.model, ts.opts.Converse, nil)
		}
		return false // for as long as the session lives
	})
}
