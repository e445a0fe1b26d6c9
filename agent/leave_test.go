package agent

import (
	"context"
	"testing"

	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// becomeHost replaces the rig's agent with a host, and opens a session there.
func (r *rig) becomeHost(front Frontend) {
	opts := r.agent.opts
	opts.Socket = "unused"
	must(r.t, r.agent.Close(context.Background()))
	var err error
	r.agent, err = Open(opts)
	must(r.t, err)
	r.adopt(r.agent.NewSession(context.Background(), SessionOptions{Dir: r.home, Frontend: front}))
}

func TestALoadThatFailsDoesNotKeepAHostUp(t *testing.T) {
	r := newRig(t, t.TempDir(), nil, Frontend{})
	defer r.close()
	loading, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	r.becomeHost(Frontend{Replaced: giveUp})
	if _, err := r.agent.Resume(loading, r.session.ID(), SessionOptions{Replay: true}); err == nil {
		t.Fatal("the load that was given up has succeeded")
	}
	if r.session.engine.Front.Peek() != nil {
		t.Fatal("the session has a frontend that no one will take away")
	}
	<-r.agent.Idle()
}

func TestLeavingDoesNotUndoACancel(t *testing.T) {
	finish := make(chan struct{})
	r := newRig(t, t.TempDir(), []reply{{Calls: []modelCall{{"a", "long", "{}"}}, Finish: "tool_calls"}}, Frontend{},
		testTool("long", func(context.Context, tool.Call) (tool.Result, error) {
			<-finish
			return tool.Text("the-result"), nil
		}))
	defer r.close()
	r.becomeHost(Frontend{Permit: allow})
	turn := r.send("go")
	r.await(inBackground)
	r.session.Cancel()
	r.session.Leave(t.Context())
	<-turn.Done()
	close(finish)
	<-r.session.Done()
	for _, record := range r.stored() {
		if _, woken := record.Event.(session.Woken); woken {
			t.Error("the result has woken the model")
		}
	}
}
