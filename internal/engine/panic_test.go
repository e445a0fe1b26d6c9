package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestPanicInAToolFailsItsCall(t *testing.T) {
	r := newRig(t, t.TempDir(), []reply{{Calls: []modelCall{{"a", "panic", "{}"}}, Finish: "tool_calls"}}, frontend.Frontend{Permit: allow})
	defer r.close()
	if end := r.send("go").Wait(); end.Reason != session.StopDone {
		t.Fatalf("the turn ends with %s, %v", end.Reason, end.Err)
	}
	if !slices.ContainsFunc(r.stored(), func(r session.Record) bool {
		end, ok := r.Event.(session.ToolResult)
		return ok && end.State == session.Failed && strings.Contains(session.TextOf(end.Content), "in a tool")
	}) {
		t.Errorf("no result names the panic: %+v", r.stored())
	}
}

// The events are shown from the goroutines of the caller, the turn, the call and timers.
func TestPanicInAFrontendSparesTheSession(t *testing.T) {
	for _, where := range []string{"permit", "status", "text", "tool_call", "call_started", "task_accepted", "prompt", "task_status", "yielded", "tool_result", "turn_end"} {
		t.Run(where, func(t *testing.T) {
			var once sync.Once
			reach := func(place string) {
				if place == where {
					once.Do(func() { panic("in a frontend") })
				}
			}
			r := newRig(t, t.TempDir(), []reply{{Text: "so", Calls: []modelCall{{"a", "task", "{}"}}, Finish: "tool_calls"}}, frontend.Frontend{
				Status: func(session.Status) { reach("status") },
				Show:   func(r session.Record) { reach(r.Event.Kind()) },
				Permit: func(context.Context, session.PermissionRequest) (session.Decision, error) {
					reach("permit")
					return session.AllowOnce, nil
				},
			})
			defer r.close()
			r.send("first").Wait() // this turn may end with the panic
			if end := r.send("second").Wait(); end.Reason != session.StopDone {
				t.Errorf("the next turn ends with %s, %v", end.Reason, end.Err)
			}
		})
	}
}

func TestAPanicInAStreamsReaderLosesOnlyThatPiece(t *testing.T) {
	read := make(chan struct{})
	r := newRig(t, t.TempDir(), callOnce("loud", "{}"), frontend.Frontend{Permit: allow},
		testTool("loud", func(_ context.Context, call tool.Call) (tool.Result, error) {
			stream := call.Stream(func(int64) (string, int64) { panic("in a reader") })
			go func() {
				defer close(read)
				stream.Wake("a line")
			}()
			<-read
			return tool.Text("the-result"), nil
		}))
	defer r.close()
	must(t, r.send("go").Wait().Err)
	r.await(noCalls)
	if log, _ := json.Marshal(r.stored()); !strings.Contains(string(log), "the-result") {
		t.Errorf("the call has not ended well: %s", log)
	}
}
