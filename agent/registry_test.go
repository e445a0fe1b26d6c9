package agent

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/belay/belay/session"
)

func TestASubagentAtWorkCannotBeResumed(t *testing.T) {
	script := []reply{
		{Calls: []modelCall{{"a", "subagent", `{"prompt":"write it"}`}}, Finish: "tool_calls"},
		{Calls: []modelCall{{"b", "write", `{"path":"file","content":"text"}`}}, Finish: "tool_calls"},
	}
	var (
		r       *rig
		refusal error
	)
	r = newRig(t, t.TempDir(), script, Frontend{Permit: func(ctx context.Context, _ PermissionRequest) (Decision, error) {
		for _, e := range r.agent.live.All() {
			if e.Scope.Depth() > 0 {
				_, refusal = r.agent.Resume(ctx, e.ID, SessionOptions{})
			}
		}
		return Reject, nil
	}})
	defer r.close()
	must(t, r.session.SetOption(t.Context(), backgroundOption, "false")) // so that the child takes the second reply
	_, err := r.send("go").Wait()
	must(t, err)
	if !errors.Is(refusal, ErrInvalid) {
		t.Errorf("resuming the subagent gave %v, want ErrInvalid", refusal)
	}
}

func TestAClosedAgentOpensNoStore(t *testing.T) {
	home := t.TempDir()
	a, err := Open(Options{Home: home})
	must(t, err)
	must(t, a.Close(t.Context()))
	if _, err := a.NewSession(t.Context(), SessionOptions{Dir: home}); !errors.Is(err, ErrClosed) {
		t.Errorf("a new session gave %v, want ErrClosed", err)
	}
	if files, _ := os.ReadDir(home); len(files) > 0 {
		t.Errorf("it left %v behind", files)
	}
}

func TestAUsedAgentIsClosedToo(t *testing.T) {
	r := newRig(t, t.TempDir(), nil, Frontend{})
	_, err := r.send("go").Wait()
	must(t, err)
	r.close()
	ctx, a, id := t.Context(), r.agent, r.session.ID()
	_, opened := a.NewSession(ctx, SessionOptions{Dir: r.home})
	_, resumed := a.Resume(ctx, id, SessionOptions{})
	_, _, listed := a.Sessions(ctx, "", "")
	_, read := a.Log(ctx, id)
	_, tasks := a.Tasks(ctx)
	_, sent := r.session.Send(ctx, session.Plain("more"))
	for i, err := range []error{opened, resumed, listed, read, tasks, sent, a.Delete(ctx, id), a.Ready(ctx), a.Logout(ctx)} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("call %d gave %v, want ErrClosed", i, err)
		}
	}
}
