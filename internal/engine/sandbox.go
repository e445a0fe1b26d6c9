package engine

import (
	"context"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/contexts"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/isolation"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// newSandbox returns the sandbox of a user's session and its subagents.
func newSandbox(e *Engine, folder string, runners *runner.Pool) *isolation.Session {
	return isolation.New(isolation.Options{
		Key: folder, Runners: runners,
		Settings: func() config.Sandbox { return e.Scope.Settings().Sandbox },
		Allowed: func(address string) (bool, error) {
			verdict := e.Scope.Policy(folder).Judge(connection(address))
			return len(verdict.Reasons) == 0, verdict.Refusal
		},
		Ask: func(ctx context.Context, address string) error { return askAboutHost(ctx, e, address) },
	})
}

func connection(address string) tool.Need {
	return tool.Need{Access: permission.Connect, Target: address}
}

// askAboutHost asks on a card of its own, since the command's is running.
func askAboutHost(ctx context.Context, e *Engine, address string) error {
	call := session.ToolCall{ID: calls.NewID(), Name: "connect", Input: "{}", Direct: true, Private: true}
	call.Title = "Connect to " + address
	refusal := make(chan error, 1)
	e.Journal.Update(func(tx *journal.Tx) {
		if e.Turns.Closed(tx) {
			refusal <- fault.ErrClosed
			return
		}
		tx.Record(call)
		e.Go(tx, func(life context.Context) {
			asking, stop := contexts.Either(ctx, life)
			defer stop()
			result := tool.Text("Allowed.")
			err := e.consent.authorize(asking, call, tool.Action{Needs: []tool.Need{connection(address)}}, "")
			if err != nil {
				result = calls.Failure(err)
			}
			e.Journal.Update(func(tx *journal.Tx) { calls.Conclude(tx, call.ID, result) })
			refusal <- err
		})
	})
	return <-refusal
}
