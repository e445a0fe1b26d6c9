package agent

import (
	"context"
	"strings"
	"testing"

	"github.com/belay/belay/tool"
)

func TestASubagentHasItsParentsOptions(t *testing.T) {
	r := newRig(t, t.TempDir(), []reply{
		{Calls: []modelCall{{"a", "subagent", `{"prompt":"look"}`}}, Finish: "tool_calls"},
	}, Frontend{})
	defer r.close()
	r.adopt(r.agent.NewSession(t.Context(), SessionOptions{Dir: r.home, System: "Speak like a pirate."}))
	must(t, r.session.SetOption(t.Context(), backgroundOption, "false"))
	_, err := r.send("go").Wait()
	must(t, err)
	if system := string(r.requests[1][0]); !strings.Contains(system, "Another agent") || !strings.Contains(system, "pirate") {
		t.Errorf("the subagent's system prompt is %s", system)
	}
}

func TestADismissedRequestDoesNotEndABackgroundSubagent(t *testing.T) {
	var got error
	r := newRig(t, t.TempDir(), []reply{{Calls: []modelCall{{"a", "asking", "{}"}}, Finish: "tool_calls"}}, Frontend{
		Permit: func(_ context.Context, request PermissionRequest) (Decision, error) {
			if request.Call.Name == "asking" {
				return AllowOnce, nil
			}
			return Reject, context.Canceled
		},
	})
	defer r.close()
	s := r.session
	s.builtin = append(s.builtin, testTool("asking", func(ctx context.Context, link tool.Call) (tool.Result, error) {
		err := s.await(ctx, func() bool { return s.state.Call(link.ID()).Background })
		_, got = (&relay{parent: s, link: link}).permit(ctx, PermissionRequest{})
		return tool.Text("asked"), err
	}))
	_, err := r.send("go").Wait()
	must(t, err)
	if got == nil || got.Error() != "the request was dismissed" {
		t.Errorf("got %v, and a cancellation would end the subagent's turn", got)
	}
}
