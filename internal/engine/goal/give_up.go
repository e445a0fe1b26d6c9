package goal

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

const giveUpName = "give_up"

//go:embed give_up.md
var giveUpPage string

type giveUpInput struct{ Reason string }

// GiveUpTool returns the tool with which the model explains that it cannot reach the goal.
// It is offered without a goal too, since a change of the tools would empty the prompt cache.
func (r *Runner) GiveUpTool() tool.Tool {
	return typed.Tool[giveUpInput]{
		Name: giveUpName, Page: giveUpPage,
		Display: func(giveUpInput) session.Display {
			return session.Display{Title: "Give the goal up", Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in giveUpInput) (tool.Action, error) {
			return tool.Action{Foreground: true, Run: func(context.Context, tool.Call) (tool.Result, error) {
				return tool.Text("The goal ends as stuck, and the user gets your reason."), r.giveUp(strings.TrimSpace(in.Reason))
			}}, nil
		},
	}.Build()
}

func (r *Runner) giveUp(reason string) error {
	return journal.Get(r.opts.Journal, func(tx *journal.Tx) error {
		switch {
		case !tx.State.Goal.Open:
			return errors.New("no goal is open; say in your reply what is in the way")
		case reason == "":
			return errors.New("the reason is empty; say what is in the way")
		}
		*r.excuse.In(tx) = plaintext.Line(redact.Mask(reason), maxText)
		return nil
	})
}

// EndIfGivenUp is called once the calls of a reply have run. It reports whether one of them has given up.
func (r *Runner) EndIfGivenUp(ctx context.Context) bool {
	excuse := journal.Get(r.opts.Journal, func(tx *journal.Tx) string { return *r.excuse.In(tx) })
	return excuse != "" && r.End(ctx, session.OutcomeStuck, "the model has given up: "+excuse)
}
