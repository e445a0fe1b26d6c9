package engine

import (
	"context"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// becomeHost replaces the rig's agent with a host, and opens a session there.
func (r *rig) becomeHost(front frontend.Frontend) {
	opts := r.registry.opts
	opts.Socket = "unused"
	must(r.t, r.registry.Close(context.Background()))
	var err error
	r.registry, err = Open(opts)
	must(r.t, err)
	r.adopt(r.registry.NewSession(context.Background(), OpenOptions{Dir: r.home, Frontend: front}))
}

func TestALoadThatFailsDoesNotKeepAHostUp(t *testing.T) {
	r := newRig(t, t.TempDir(), nil, frontend.Frontend{})
	defer r.close()
	r.becomeHost(frontend.Frontend{})
	r.session.engine.journal.Record(session.Notice{Text: "something to replay"})
	loading, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	if _, err := r.registry.Resume(loading, r.session.ID(), OpenOptions{Replay: true, attached: giveUp}); err == nil {
		t.Fatal("the load that was given up has succeeded")
	}
	r.session.Leave(t.Context())
	<-r.registry.Idle()
}

func TestLeavingDoesNotUndoACancel(t *testing.T) {
	finish := make(chan struct{})
	r := newRig(t, t.TempDir(), []reply{{Calls: []modelCall{{"a", "long", "{}"}}, Finish: "tool_calls"}}, frontend.Frontend{},
		testTool("long", func(context.Context, tool.Call) (tool.Result, error) {
			<-finish
			return tool.Text("the-result"), nil
		}))
	defer r.close()
	r.becomeHost(frontend.Frontend{Permit: allow})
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
