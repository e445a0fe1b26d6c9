package fold

import (
	"testing"

	"github.com/belay/belay/session"
)

func TestReadOnlyLastsAsLongAsItsTurnsWork(t *testing.T) {
	var s State
	for i, step := range []struct {
		event session.Event
		want  bool
	}{
		{session.Prompt{}, false},
		{session.Setting{Name: ReadOnlySetting, Value: "true"}, true},
		{session.Prompt{}, true},
		{session.TurnEnd{Reason: session.StopInterrupted}, true},
		{session.Woken{}, true},
		{session.ToolCall{ID: "a"}, true},
		{session.Yielded{Call: "a"}, true},
		{session.TurnEnd{Reason: session.StopDone}, false},
		{session.ToolResult{Call: "a"}, true},
		{session.Prompt{}, false},
	} {
		s.Apply(session.Record{Event: step.event})
		if s.ReadOnly != step.want {
			t.Errorf("after event %d, a %T: got %t", i, step.event, s.ReadOnly)
		}
	}
}
