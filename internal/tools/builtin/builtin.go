// Package builtin owns the tools that work on the session itself, and the choice of
// which tools a model is offered.
package builtin

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed pages/plan.md
var planPage string

// PlanTool returns the tool with which the model shows its plan.
func PlanTool(j *journal.Journal) tool.Tool {
	return typed.Tool[session.Plan]{
		Name: "plan", Page: planPage,
		Display: func(session.Plan) session.Display {
			return session.Display{Title: "Update the plan", Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, plan session.Plan) (tool.Action, error) {
			for _, entry := range plan.Entries {
				if !slices.Contains([]string{"pending", "in_progress", "completed"}, entry.Status) {
					return tool.Action{}, fmt.Errorf("a status is pending, in_progress or completed, not %q", entry.Status)
				}
			}
			return tool.Action{Run: func(context.Context, tool.Call) (tool.Result, error) {
				j.Record(plan)
				return tool.Text("The user sees the plan."), nil
			}}, nil
		},
	}.Build()
}

//go:embed pages/ask_user.md
var askPage string

type askInput struct {
	Question string
	Choices  []string
}

// AskUser returns the tool with which the model asks the user.
func AskUser(running *calls.Calls) tool.Tool {
	return typed.Tool[askInput]{
		Name: "ask_user", Page: askPage,
		Display: func(in askInput) session.Display {
			return session.Display{Title: in.Question, Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in askInput) (tool.Action, error) {
			return tool.Action{Foreground: true, Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
				return in.ask(ctx, running, call.ID())
			}}, nil
		},
	}.Build()
}

func (in askInput) ask(ctx context.Context, running *calls.Calls, call string) (tool.Result, error) {
	field, _ := json.Marshal(struct { // strings cannot fail
		Type string   `json:"type"`
		Enum []string `json:"enum,omitempty"`
	}{"string", in.Choices})
	schema := fmt.Appendf(nil, `{"type":"object","required":["answer"],"properties":{"answer":%s}}`, field)
	// Not Call.Ask, which would relay the model's own question to the model.
	answer, shown, err := running.AskUser(ctx, session.Question{Call: call, Key: "answer", Message: in.Question, Schema: schema})
	switch {
	case errors.Is(err, frontend.ErrCannotAsk):
		return tool.Text("No one could be asked, so the user gave no answer. Go on with your best judgement, or ask in your reply."), nil
	case errors.Is(err, frontend.ErrUserWrote):
		return tool.Text("The user wrote a message instead of choosing. It follows, and may be the answer."), nil
	case err != nil:
		return tool.Result{}, err
	case !shown:
		return tool.Text("The editor cannot show the question. Ask it in your reply, and end the reply."), nil
	case answer.Verdict == session.Declined:
		return tool.Text("The user gave no answer, or a bare no."), nil
	case answer.Verdict != session.Accepted:
		return tool.Text("The user gave no answer."), nil
	}
	return tool.Text("The user answered: " + string(answer.Content)), nil
}
