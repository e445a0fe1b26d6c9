package fold_test

import (
	"testing"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

func TestALoneSurrogateInAnOldLogIsReplaced(t *testing.T) {
	var h fold.History
	for _, e := range []session.Event{
		session.StepStart{},
		session.ToolCall{ID: "a", Name: "write", Input: `{"text": "\ud83d"}`},
		session.StepEnd{},
		session.ToolResult{Call: "a"},
		session.StepStart{},
	} {
		h.Apply(e)
	}
	if got := h.Messages()[0].Assistant[0].Call.Input; got != `{"text": "\ufffd"}` {
		t.Errorf("the model reads %s", got)
	}
}
