package engine

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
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
	r = newRig(t, t.TempDir(), script, frontend.Frontend{Permit: func(ctx context.Context, _ session.PermissionRequest) (session.Decision, error) {
		for _, e := range r.registry.live.all() {
			if e.isSubagent() {
				_, refusal = r.registry.Resume(ctx, e.id, OpenOptions{})
			}
		}
		return session.Reject, nil
	}})
	defer r.close()
	must(t, r.session.SetOption(t.Context(), backgroundOption, "false")) // so that the child takes the second reply
	must(t, r.send("go").Wait().Err)
	if !errors.Is(refusal, fault.ErrInvalid) {
		t.Errorf("resuming the subagent gave %v, want ErrInvalid", refusal)
	}
}

func TestAClosedAgentOpensNoStore(t *testing.T) {
	home := t.TempDir()
	a, err := Open(Options{Home: home})
	must(t, err)
	must(t, a.Close(t.Context()))
	if _, err := a.NewSession(t.Context(), OpenOptions{Dir: home}); !errors.Is(err, fault.ErrClosed) {
		t.Errorf("a new session gave %v, want ErrClosed", err)
	}
	if files, _ := os.ReadDir(home); len(files) > 0 {
		t.Errorf("it left %v behind", files)
	}
}

func TestAUsedAgentIsClosedToo(t *testing.T) {
	r := newRig(t, t.TempDir(), nil, frontend.Frontend{})
	must(t, r.send("go").Wait().Err)
	r.close()
	ctx, a, id := t.Context(), r.registry, r.session.ID()
	_, opened := a.NewSession(ctx, OpenOptions{Dir: r.home})
	_, resumed := a.Resume(ctx, id, OpenOptions{})
	_, _, listed := a.Sessions(ctx, "", "")
	_, read := a.Log(ctx, id)
	_, tasks := a.Tasks(ctx)
	_, sent := r.session.Send(ctx, Message{Content: session.Plain("more")})
	for i, err := range []error{opened, resumed, listed, read, tasks, sent, a.Delete(ctx, id), a.Ready(ctx), a.Logout(ctx)} {
		if !errors.Is(err, fault.ErrClosed) {
			t.Errorf("call %d gave %v, want ErrClosed", i, err)
		}
	}
}
