package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides these
	_ = flag.Set("rapid.checks", "25")
	_ = flag.Set("rapid.nofailfile", "true")
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the tests panic on purpose
	goleak.VerifyTestMain(m)
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A reply is the scripted model's answer to one request.
type reply struct {
	Thought, Text string
	Calls         []modelCall
	Finish        string // empty for a stream that breaks off
}

type modelCall struct{ ID, Name, Input string }

// A rig is a registry with one session, a scripted model and the tools below.
type rig struct {
	t        rapid.TB
	home     string
	registry *Registry
	session  *Session
	model    *httptest.Server

	mu     sync.Mutex
	script []reply // when it runs out, the model says "done"
	// forSubagent, unless nil, takes the script's place for subagents.
	forSubagent []reply
	requests    [][]json.RawMessage
}

func newRig(t rapid.TB, home string, script []reply, front frontend.Frontend, more ...tool.Tool) *rig {
	r := &rig{t: t, home: home, script: script}
	r.model = httptest.NewServer(http.HandlerFunc(r.serve))
	must(t, os.WriteFile(filepath.Join(home, "config.yaml"), fmt.Appendf(nil, `model: local/m
providers: {local: {type: openai-compat, baseUrl: %q, apiKey: key-of-the-test, models: {m: {contextWindow: 1000000}}}}
tasks: {yieldAfter: 3ms}
`, r.model.URL), 0o600))
	var err error
	r.registry, err = Open(Options{Home: home, Tools: append(rigTools(), more...)})
	must(t, err)
	r.adopt(r.registry.NewSession(context.Background(), OpenOptions{Dir: home, Frontend: front}))
	return r
}

func (r *rig) close() {
	defer r.model.Close()
	must(r.t, r.registry.Close(context.Background()))
}

func (r *rig) adopt(s *Session, err error) {
	must(r.t, err)
	r.session = s
}

func rigTools() []tool.Tool {
	work := func(ctx context.Context, call tool.Call) (tool.Result, error) {
		call.Report(session.Progress{Message: "at work"})
		select {
		case <-time.After(15 * time.Millisecond): // slow enough to yield; no test relies on it
			return tool.Text("worked \xff"), nil
		case <-ctx.Done():
			return tool.Result{}, ctx.Err()
		}
	}
	return []tool.Tool{
		testTool("slow", work),
		testTool("task", func(ctx context.Context, call tool.Call) (tool.Result, error) {
			call.Accept(session.Handle{Source: "test", Server: "far", TaskID: call.ID()})
			return work(ctx, call)
		}),
		testTool("panic", func(context.Context, tool.Call) (tool.Result, error) { panic("in a tool") }),
	}
}

func testTool(name string, run tool.Func) tool.Tool {
	return tool.Tool{Name: name, Schema: json.RawMessage(`{"type":"object"}`), Prepare: func(context.Context, json.RawMessage) (tool.Action, error) {
		return tool.Action{Run: run, Needs: []tool.Need{{Access: tool.Use, Target: name}}}, nil
	}}
}

func allow(context.Context, session.PermissionRequest) (session.Decision, error) {
	return session.AllowOnce, nil
}

func (r *rig) send(text string) *turns.Turn {
	receipt, err := r.session.Send(context.Background(), Message{Content: session.Plain(text)})
	must(r.t, err)
	return receipt.Turn
}

func (r *rig) store() *store.Store {
	db, err := r.registry.store.open(context.Background())
	must(r.t, err)
	return db
}

func (r *rig) stored() []session.Record {
	log, err := r.store().Records(context.Background(), r.session.ID())
	must(r.t, err)
	return log
}

func (r *rig) serve(w http.ResponseWriter, req *http.Request) {
	var body struct{ Messages []json.RawMessage }
	if json.NewDecoder(req.Body).Decode(&body) != nil {
		return // the turn was cancelled
	}
	next := reply{Text: "done", Finish: "stop"}
	r.mu.Lock()
	r.requests = append(r.requests, body.Messages)
	script := &r.script
	if r.forSubagent != nil && bytes.Contains(body.Messages[0], []byte("Another agent")) {
		script = &r.forSubagent
	}
	if len(*script) > 0 {
		next, *script = (*script)[0], (*script)[1:]
	}
	r.mu.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(format string, args ...any) {
		fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,%s}]}\n\n", fmt.Sprintf(format, args...))
	}
	send(`"delta":{"reasoning_content":%q}`, next.Thought)
	for _, letter := range next.Text {
		send(`"delta":{"content":%q}`, string(letter))
	}
	for i, c := range next.Calls {
		send(`"delta":{"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]}`, i, c.ID, c.Name, c.Input)
	}
	if next.Finish != "" {
		send(`"delta":{},"finish_reason":%q`, next.Finish)
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}
