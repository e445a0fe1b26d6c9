package goal

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed give_up.md
var giveUpPage string

type giveUpInput struct{ Reason string }

// GiveUpTool returns the tool with which the model explains that it cannot reach the goal.
// It is offered without a goal too, since a change of the tools would empty the prompt cache.
func GiveUpTool(j *journal.Journal) tool.Tool {
	return typed.Tool[giveUpInput]{
		Name: fold.GiveUpTool, Page: giveUpPage,
		Display: func(giveUpInput) session.Display {
			return session.Display{Title: "Give the goal up", Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in giveUpInput) (tool.Action, error) {
			if !journal.Get(j, func(tx *journal.Tx) bool { return tx.State.Goal.Open }) {
				return tool.Action{}, errors.New("no goal is open; say in your reply what is in the way")
			}
			if strings.TrimSpace(in.Reason) == "" {
				return tool.Action{}, errors.New("the reason is empty; say what is in the way")
			}
			return tool.Action{Foreground: true, Run: func(context.Context, tool.Call) (tool.Result, error) {
				return tool.Text("The goal ends as stuck with your next reply. Say in it how far you have got, and make no more calls."), nil
			}}, nil
		},
	}.Build()
}

// whyGivenUp takes [fold.Goal.GivenUp].
func whyGivenUp(input string) string {
	var in giveUpInput
	_ = json.Unmarshal([]byte(input), &in) // the tool has read it
	return "the model has given up: " + plaintext.Line(redact.Mask(in.Reason), maxText)
}
