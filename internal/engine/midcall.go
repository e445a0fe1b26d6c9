package engine

import (
	"context"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// midCallConsent decides on a host that a call turns to while it runs.
type midCallConsent struct{ engine *Engine }

func (c midCallConsent) Policy() permission.Policy {
	return c.engine.Scope.Policy(c.engine.consent.folder)
}

// Ask asks on a card of its own, since the call's is running.
func (c midCallConsent) Ask(ctx context.Context, shown session.Display, need tool.Need) error {
	e := c.engine
	call := session.ToolCall{ID: calls.NewID(), Name: "connect", Input: "{}", Direct: true, Private: true, Display: shown}
	refusal := make(chan error, 1)
	e.Journal.Update(func(tx *journal.Tx) {
		if e.Turns.Closed(tx) {
			refusal <- fault.ErrClosed
			return
		}
		tx.Record(call)
		e.Go(tx, func(life context.Context) {
			asking, stop := lifetime.Either(ctx, life)
			defer stop()
			result := tool.Text("Allowed.")
			err := e.consent.authorize(asking, call, tool.Action{Needs: []tool.Need{need}}, "")
			if err != nil {
				result = calls.Failure(err)
			}
			e.Journal.Update(func(tx *journal.Tx) { calls.Conclude(tx, call.ID, result) })
			refusal <- err
		})
	})
	return <-refusal
}
