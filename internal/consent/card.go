package consent

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A card shows a request that belongs to no waiting call. Editors attach each request to
// a tool call, so the card is a private call, which the model never sees.
type card struct {
	name    string
	display session.Display
	// allowed is the card's text after a yes. After a no, it shows the error.
	allowed string
}

// showCard keeps a card open while decide runs, and returns decide's error.
func (a *Asker) showCard(ctx context.Context, c card, decide func(context.Context, session.ToolCall) error) error {
	call := session.ToolCall{ID: calls.NewID(), Name: c.name, Input: "{}", Direct: true, Private: true, Display: c.display}
	decided := make(chan error, 1)
	run := func(life context.Context) {
		asking, stop := lifetime.Either(ctx, life)
		defer stop()
		err := decide(asking, call)
		_ = a.opts.Journal.Commit(c.result(call.ID, err)) // the turn's end reports a store that still fails
		decided <- err
	}
	a.opts.Journal.Update(func(tx *journal.Tx) {
		if a.opts.Go(tx, run) {
			tx.Record(call) // before run can ask, which needs this lock
		} else {
			decided <- fault.Of(context.Canceled, fault.ErrClosed)
		}
	})
	return <-decided
}

func (c card) result(id string, err error) session.ToolResult {
	switch {
	case err == nil:
		return calls.ResultEvent(id, tool.Text(c.allowed))
	case errors.Is(err, context.Canceled):
		return session.ToolResult{Call: id, State: session.Cancelled, Content: session.Plain("The request was withdrawn."), Stopped: true}
	}
	return calls.ResultEvent(id, calls.Failure(err))
}
