package agent

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func (s *Session) builtinTools() []tool.Tool {
	tools := append(s.workspace.Tools(), s.tasksTool())
	if s.parent == nil {
		tools = append(tools, s.planTool(), askTool())
	}
	if s.depth() < maxDepth {
		tools = append(tools, s.subagentTool())
	}
	for _, own := range s.agent.opts.Tools { // a program's tool wins, also over one that belay gains later
		tools = append(slices.DeleteFunc(tools, func(t tool.Tool) bool { return t.Name == own.Name }), own)
	}
	return tools
}

var toolName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,63}$`)

func checkTools(tools []tool.Tool) error {
	for _, t := range tools {
		if !toolName.MatchString(t.Name) || t.Prepare == nil {
			return fmt.Errorf("the tool %q needs a Prepare, and a name of up to 64 letters, digits, underscores and dashes", t.Name)
		}
	}
	return nil
}

//go:embed tools/plan.md
var planPage string

func (s *Session) planTool() tool.Tool {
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
				s.emit(plan)
				return tool.Text("The user sees the plan."), nil
			}}, nil
		},
	}.Build()
}

//go:embed tools/ask_user.md
var askPage string

type askInput struct {
	Question string
	Choices  []string
}

func askTool() tool.Tool {
	return typed.Tool[askInput]{
		Name: "ask_user", Page: askPage,
		Display: func(in askInput) session.Display {
			return session.Display{Title: in.Question, Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in askInput) (tool.Action, error) {
			return tool.Action{Foreground: true, Run: in.ask}, nil
		},
	}.Build()
}

func (in askInput) ask(ctx context.Context, link tool.Call) (tool.Result, error) {
	field, _ := json.Marshal(struct { // strings cannot fail
		Type string   `json:"type"`
		Enum []string `json:"enum,omitempty"`
	}{"string", in.Choices})
	schema := fmt.Appendf(nil, `{"type":"object","required":["answer"],"properties":{"answer":%s}}`, field)
	// Not link.Ask, which would relay the model's own question to the model.
	answer, shown, err := link.(*call).askFrontend(ctx, session.Question{Call: link.ID(), Key: "answer", Message: in.Question, Schema: schema})
	switch {
	case err != nil:
		return tool.Result{}, err
	case !shown:
		return tool.Text("The editor cannot show the question. Ask it in your reply, and end the reply."), nil
	case answer.Verdict != session.Accepted:
		return tool.Text("The user gave no answer."), nil
	}
	return tool.Text("The user answered: " + string(answer.Content)), nil
}
