package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/mcp/task"
)

// A recorder is a call and its follower. It answers with its name.
type recorder struct {
	name string
	got  []string
}

func (r *recorder) Progress(_, _ float64, message string) { r.got = append(r.got, message) }
func (r *recorder) Push(s task.Status)                    { r.got = append(r.got, string(s.State)) }
func (r *recorder) Active()                               { r.got = append(r.got, "active") }
func (r *recorder) Answer(context.Context, string, task.Request) (json.RawMessage, error) {
	return json.RawMessage(r.name), nil
}

func notify(t *testing.T, r *router, method, params string) {
	var n mcpgo.JSONRPCNotification
	if err := json.Unmarshal(fmt.Appendf(nil, `{"method":"notifications/%s","params":%s}`, method, params), &n); err != nil {
		t.Fatal(err)
	}
	r.Notified(n)
}

func TestNotificationsReachTheirCallWhileItRuns(t *testing.T) {
	r, call := newRouter(nil, nil), &recorder{}
	remove := r.Add("c", call)
	idle := r.Idle()
	notify(t, r, "tasks/status", `{"taskId":"t","status":"working"}`) // it overtakes the task's handle
	notify(t, r, "progress", `{"progressToken":"another","message":"not ours"}`)
	r.AddTask("c", "t", call)
	notify(t, r, "progress", `{"progressToken":"c","message":"half"}`)
	select {
	case <-idle:
		t.Error("it is idle during a call")
	default:
	}
	remove()
	<-idle
	notify(t, r, "progress", `{"progressToken":"c","message":"late"}`)
	notify(t, r, "tasks/status", `{"taskId":"t","status":"completed"}`)
	if want := []string{"working", "active", "half"}; !slices.Equal(call.got, want) {
		t.Errorf("got %q, want %q", call.got, want)
	}
}

func TestARequestFindsItsCall(t *testing.T) {
	r := newRouter(nil, nil)
	if _, err := r.Requested(t.Context(), "elicitation/create", nil); err == nil {
		t.Error("a question outside any call was taken")
	}
	for _, name := range []string{"task", "stream", "waiting"} {
		defer r.Add(name, &recorder{name: name})()
	}
	r.AddTask("task", "t", &recorder{})
	stream, done := r.Expect(t.Context(), "stream")
	done()
	_, done = r.Expect(t.Context(), "waiting")
	defer done()
	answers := func(ctx context.Context, params, want string) {
		t.Helper()
		if got, err := r.Requested(ctx, "elicitation/create", json.RawMessage(params)); string(got) != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
	answers(stream, `{"_meta":{"io.modelcontextprotocol/related-task":{"taskId":"t"}}}`, "task")
	answers(stream, `{}`, "stream")
	answers(t.Context(), `{}`, "waiting")
}
