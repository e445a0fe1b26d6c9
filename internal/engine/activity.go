package engine

import (
	"context"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
)

// An Activity says what a session is doing, as other processes are told.
type Activity string

// The activities.
const (
	Idle    Activity = "idle"
	Working Activity = "working"
	// Waiting is for the user: for consent, an answer, or a look at a paused turn.
	Waiting Activity = "waiting"
	// Limited is a turn that waits for a plan's limit to reset, and then goes on by itself.
	Limited Activity = "limited"
)

func (e *engine) activity(tx *journal.Tx) Activity {
	switch {
	case e.front.Pending.Any(tx), tx.State.HasCall(func(c *fold.OpenCall) bool { return len(c.Relayed) > 0 }):
		return Waiting
	case e.conversation.IsAtPlanLimit(tx):
		return Limited
	case !e.turns.Idle(tx), tx.State.HasCall(func(c *fold.OpenCall) bool { return !c.Unawaited() }):
		return Working
	}
	return Idle
}

// publishActivity tells the world outside what the session does, for as long as it lives:
// its activity in its lock, and what it needs through the needsUser hooks.
func (e *engine) publishActivity(life context.Context) {
	for told := Idle; ; {
		var now Activity
		err := e.journal.Await(life, func(tx *journal.Tx) bool {
			now = e.activity(tx)
			if now != told {
				return true // first, so that a hook finds the session waiting
			}
			for _, pending := range e.front.Pending.Unseen(tx, e.front.Presence(tx)) {
				e.hooks.needsUser(tx, pending)
			}
			return false
		})
		if err != nil {
			return
		}
		e.journal.Log().SetActivity(string(now))
		told = now
	}
}
