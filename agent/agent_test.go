package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// TestASessionsLife goes through what the manual shows, by the public API alone.
func TestASessionsLife(t *testing.T) {
	ctx := t.Context()
	home, remove := scripted("wait", `{}`, "It is done.")
	defer remove()
	running, finish := make(chan struct{}), make(chan struct{})
	wait := tool.New("wait", "Wait.", func(context.Context, struct{}, tool.Call) (tool.Result, error) {
		close(running)
		<-finish
		return tool.Text("waited"), nil
	})
	a, err := agent.Open(agent.Options{Home: home, Tools: []tool.Tool{wait}})
	check(err)
	defer a.Close(ctx)
	check(a.Ready(ctx))
	more := t.TempDir()
	s, err := a.NewSession(ctx, agent.SessionOptions{Dir: home, MoreDirs: []string{more}})
	check(err)

	check(s.SetOption(ctx, "mode", "edit"))
	if !slices.ContainsFunc(s.Options(), func(o session.Option) bool { return o.ID == "mode" && o.Value == "edit" }) {
		t.Errorf("the options are %+v", s.Options())
	}
	if _, err := s.Send(ctx, session.Plain(" ")); !errors.Is(err, agent.ErrInvalid) {
		t.Errorf("an empty prompt gives %v", err)
	}
	turn, err := s.Send(ctx, session.Plain("Wait for it."))
	check(err)
	<-running
	s.Leave(ctx)
	close(finish)
	if reason, err := turn.Wait(); reason != session.StopDone || err != nil {
		t.Errorf("the turn that was left ends with %s, %v", reason, err)
	}
	<-s.Done()
	<-a.Idle()

	listed, _, err := a.Sessions(ctx, home, "")
	if err != nil || len(listed) != 1 || !slices.Equal(listed[0].MoreDirs, []string{more}) {
		t.Errorf("the sessions are %+v, %v", listed, err)
	}
	fork, err := a.Fork(ctx, s.ID(), agent.SessionOptions{})
	check(err)
	check(a.Stop(ctx, s.ID()))
	check(a.Delete(ctx, s.ID()))
	if _, err := a.Info(ctx, s.ID()); !errors.Is(err, agent.ErrNotFound) {
		t.Errorf("the deleted session gives %v", err)
	}
	log, err := a.Log(ctx, fork.ID())
	if text, _ := json.Marshal(log); err != nil || !strings.Contains(string(text), "waited") {
		t.Errorf("the fork has %s, %v", text, err)
	}
}
