package builtin

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed pages/propose_plan.md
var proposePage string

type proposeInput struct{ Plan string }

// ProposePlan returns the tool that shows the user a plan, and on a yes leaves plan mode.
// It is offered in every mode, since a change of the tools would empty the prompt cache.
func ProposePlan(j *journal.Journal, modes *consent.Grants, switchTo func(permission.Mode) error) tool.Tool {
	return typed.Tool[proposeInput]{
		Name: "propose_plan", Page: proposePage,
		Display: func(proposeInput) session.Display {
			return session.Display{Title: "Carry out this plan?", Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in proposeInput) (tool.Action, error) {
			if modes.Mode() != permission.ModePlan {
				return tool.Action{}, errors.New("the session is not in plan mode, so no approval is needed")
			}
			if strings.TrimSpace(in.Plan) == "" {
				return tool.Action{}, errors.New("the plan is empty")
			}
			j.Record(session.Notice{Level: session.LevelReply, Text: in.Plan})
			next := modes.AfterPlan()
			need := tool.Need{Access: permission.Approve, Target: string(next)}
			return tool.Action{Needs: []tool.Need{need}, Foreground: true, Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
				if next == permission.ModeAsk && slices.Contains(call.Granted(), tool.Need{Access: permission.AcceptEdits}) {
					next = permission.ModeEdit
				}
				return tool.Text(fmt.Sprintf("The user approves. The mode is now %s, so carry the plan out.", next)), switchTo(next)
			}}, nil
		},
	}.Build()
}
