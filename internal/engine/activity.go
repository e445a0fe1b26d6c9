package engine

import (
	"context"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
)

// What a session is doing, as other processes are told.
const (
	Idle    = "idle"
	Working = "working"
	Waiting = "waiting" // for its user
)

func (e *Engine) activity(tx *journal.Tx) string {
	switch {
	case e.Front.Needs.Any(tx), tx.State.HasCall(func(c *fold.OpenCall) bool { return len(c.Relayed) > 0 }):
		return Waiting
	case !e.Turns.Idle(tx), tx.State.HasCall(func(*fold.OpenCall) bool { return true }):
		return Working
	}
	return Idle
}

// Publicize tells the world outside what the session does, for as long as it lives:
// its activity in its lock, and what it needs through the needsUser hooks.
func (e *Engine) Publicize(life context.Context) {
	for told := Idle; ; {
		var now string
		err := e.Journal.Await(life, func(tx *journal.Tx) bool {
			if now = e.activity(tx); now != told {
				return true // first, so that a hook finds the session waiting
			}
			for _, need := range e.Front.Needs.Unseen(tx, e.Front.Current(tx) != nil) {
				e.hooks.needsUser(tx, need)
			}
			return false
		})
		if err != nil {
			return
		}
		e.Journal.Log().SetActivity(now)
		told = now
	}
}
