package engine

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestBrokenJSONInAQuestionFailsOnlyItsCall(t *testing.T) {
	for schema, want := range map[string]string{"{broken": "schema is not JSON", "{}": "content is not JSON"} {
		r := newRig(t, t.TempDir(), []reply{{Calls: []modelCall{{"a", "curious", "{}"}}, Finish: "tool_calls"}}, frontend.Frontend{
			Permit: allow,
			Ask: func(context.Context, session.Question) (session.Answer, error) {
				return session.Answer{Verdict: session.Accepted, Content: json.RawMessage("{broken")}, nil
			},
		}, testTool("curious", func(ctx context.Context, call tool.Call) (tool.Result, error) {
			_, err := call.Ask(ctx, session.Question{Schema: json.RawMessage(schema)})
			return tool.Text("answered"), err
		}))
		must(t, r.send("go").Wait().Err)
		if log, _ := json.Marshal(r.stored()); !strings.Contains(string(log), want) {
			t.Errorf("the log lacks %q: %s", want, log)
		}
		r.close()
	}
}
