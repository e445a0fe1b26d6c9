package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

func TestASubagentHasItsParentsOptions(t *testing.T) {
	r := newRig(t, t.TempDir(), []reply{
		{Calls: []modelCall{{"a", "subagent", `{"prompt":"look"}`}}, Finish: "tool_calls"},
	}, frontend.Frontend{})
	defer r.close()
	r.adopt(r.registry.NewSession(t.Context(), OpenOptions{Dir: r.home, System: "Speak like a pirate."}))
	must(t, r.session.SetOption(t.Context(), backgroundOption, "false"))
	must(t, r.send("go").Wait().Err)
	if system := string(r.requests[1][0]); !strings.Contains(system, "Another agent") || !strings.Contains(system, "pirate") {
		t.Errorf("the subagent's system prompt is %s", system)
	}
}

var (
	startsSubagent = reply{Calls: []modelCall{{"a", "subagent", `{"prompt":"the job"}`}}, Finish: "tool_calls"}
	writesFile     = reply{Calls: []modelCall{{"b", "write", `{"path":"file","content":"text"}`}}, Finish: "tool_calls"}
)

func (r *rig) await(ready func(*fold.State) bool) {
	must(r.t, r.session.engine.journal.Await(context.Background(), func(tx *journal.Tx) bool { return ready(&tx.State) }))
}

func inBackground(s *fold.State) bool { return len(s.Background()) > 0 }

func noCalls(s *fold.State) bool { return len(s.Calls()) == 0 }

func TestADismissedRequestDoesNotEndABackgroundSubagent(t *testing.T) {
	var r *rig
	r = newRig(t, t.TempDir(), []reply{startsSubagent}, frontend.Frontend{
		Permit: func(context.Context, session.PermissionRequest) (session.Decision, error) {
			r.await(inBackground)
			return session.Reject, context.Canceled
		},
	})
	r.forSubagent = []reply{writesFile}
	defer r.close()
	must(t, r.send("go").Wait().Err)
	if log, _ := json.Marshal(r.stored()); !strings.Contains(string(log), "the request was dismissed") || strings.Contains(string(log), "stopped early") {
		t.Errorf("the subagent did not go on: %s", log)
	}
}

func TestABackgroundSubagentAsksAndWritesThroughTheFrontendOfNow(t *testing.T) {
	asked := make(chan struct{})
	r := newRig(t, t.TempDir(), []reply{startsSubagent}, frontend.Frontend{
		Permit: func(ctx context.Context, _ session.PermissionRequest) (session.Decision, error) {
			close(asked)
			<-ctx.Done()
			return session.Reject, ctx.Err()
		},
		WriteFile: func(context.Context, string, string) error { return errors.New("this editor has gone") },
	})
	r.forSubagent = []reply{writesFile}
	defer r.close()
	r.send("go")
	<-asked
	r.await(inBackground)
	must(t, r.session.Close(t.Context()))

	written := make(chan string, 1)
	r.adopt(r.registry.Resume(t.Context(), r.session.ID(), OpenOptions{Frontend: frontend.Frontend{
		Permit: allow,
		WriteFile: func(_ context.Context, path, text string) error {
			written <- text
			return os.WriteFile(path, []byte(text), 0o600)
		},
	}}))
	r.await(noCalls)
	if len(written) != 1 {
		t.Errorf("the new editor wrote nothing: %+v", r.stored())
	}
}

func TestASubagentCutOffBeforeItsPromptGetsItsJob(t *testing.T) {
	r := newRig(t, t.TempDir(), nil, frontend.Frontend{})
	defer r.close()
	ctx, parent := t.Context(), r.session
	child, err := r.store().Create(ctx, r.home, parent.ID())
	must(t, err)
	must(t, child.Close())
	must(t, parent.engine.journal.Commit(
		session.Prompt{Content: session.Plain("go")}, session.StepStart{}, session.StepEnd{},
		session.ToolCall{ID: "call", Name: "subagent", Input: `{"prompt":"count the plums"}`}, session.CallStarted{Call: "call"},
		session.TaskAccepted{Call: "call", Handle: session.Handle{Source: "subagent", TaskID: child.Info().ID}},
	))
	must(t, parent.Detach(ctx, 0))
	r.adopt(r.registry.Resume(ctx, parent.ID(), OpenOptions{}))
	r.await(noCalls)
	r.mu.Lock()
	defer r.mu.Unlock()
	if asked := fmt.Sprintf("%s", r.requests); !strings.Contains(asked, "count the plums") {
		t.Errorf("the subagent was asked %s", asked)
	}
}
