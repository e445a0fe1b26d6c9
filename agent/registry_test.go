package agent

import (
	"context"
	"errors"
	"os"
	"testing"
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
		for _, s := range r.agent.openSessions() {
			if s.parent != nil {
				_, refusal = r.agent.Resume(ctx, s.ID(), SessionOptions{})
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
