package conversation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

func TestRepeatsGoByResults(t *testing.T) {
	// Each step is "CALL=RESULT". The marks say where the model is warned, and where it is stopped.
	for name, c := range map[string]struct{ steps, want string }{
		"one call":               {"a=1 a=1 a=1 a=1 a=1", "...w!"},
		"a cycle of two":         {"a=1 b=1 a=1 b=1 a=1 b=1 a=1 b=1 a=1", ".....ww.!"},
		"a cycle in any order":   {"a=1 b=1 c=1 b=1 a=1 c=1 a=1 c=1 b=1 a=1 a=1", ".......www!"},
		"new output":             {"a=1 a=2 a=3 a=4 a=5 a=6 a=7", "......."},
		"new edits, same result": {"a=1 b=1 a=1 c=1 a=1 d=1 a=1 e=1 a=1 f=1", ".........."},
		"waiting":                {"wait=1 wait=1 wait=1 wait=1 wait=1 wait=1", "......"},
	} {
		var (
			r   Repeats
			got string
		)
		for i, step := range strings.Fields(c.steps) {
			action, result, _ := strings.Cut(step, "=")
			input := fmt.Sprintf([]string{`{"action":%q,"b":2}`, `{"b":2, "action":%q}`}[i%2], action)
			mark := "."
			if r.BeforeStep().ToModel != "" {
				mark = "w"
			}
			if r.AfterStep([]fold.Call{{Name: "tasks", Input: input}}).Stuck {
				mark = "!"
			}
			got += mark
			id := fmt.Sprint("call", i)
			call := &fold.OpenCall{ToolCall: session.ToolCall{ID: id, Name: "tasks", Input: input}}
			r.Note(session.ToolResult{Call: id, Content: session.Plain(result + " is in runs/" + id)}, call)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheTurnLimitsKeepsTheLimits(t *testing.T) {
	var b TurnLimits
	limits := config.Limits{Steps: 2}
	got := []session.StopReason{b.BeforeStep(limits, Budget{Limit: 1}).Stop, b.BeforeStep(limits, Budget{Limit: 1, Spent: 1}).Stop, b.BeforeStep(limits, Budget{}).Stop}
	if want := []session.StopReason{"", session.StopSteps, session.StopSteps}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
