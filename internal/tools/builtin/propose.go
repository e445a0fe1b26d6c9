package builtin

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed pages/propose_plan.md
var proposePage string

// ProposeName is the tool whose consent is the approval of a plan.
const ProposeName = "propose_plan"

type proposeInput struct{ Plan string }

// ProposePlan returns the tool that shows the user a plan, and on a yes switches to mode.
func ProposePlan(j *journal.Journal, mode string, switchTo func(mode string) error) tool.Tool {
	begin := func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Text("The user approves. The mode is now " + mode + ", so carry the plan out."), switchTo(mode)
	}
	return typed.Tool[proposeInput]{
		Name: ProposeName, Page: proposePage,
		Display: func(proposeInput) session.Display {
			return session.Display{Title: "Carry out this plan?", Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in proposeInput) (tool.Action, error) {
			if strings.TrimSpace(in.Plan) == "" {
				return tool.Action{}, errors.New("the plan is empty")
			}
			j.Record(session.Notice{Level: session.LevelReply, Text: in.Plan})
			need := tool.Need{Access: permission.Approve, Target: "a yes switches from plan to the mode " + mode + ", and the work begins"}
			return tool.Action{Needs: []tool.Need{need}, Foreground: true, Run: begin}, nil
		},
	}.Build()
}
