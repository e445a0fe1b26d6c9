package acpserver_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/belay/belay/acpserver"
	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/testkit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides these
	_ = flag.Set("rapid.checks", "12")
	_ = flag.Set("rapid.nofailfile", "true")
	testkit.Main(m)
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestServeLeavesNothingBehind(t *testing.T) {
	for _, end := range []string{"input ends", "output fails", "context ends"} {
		t.Run(end, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			home := t.TempDir()
			a, err := agent.Open(agent.Options{Home: home})
			must(t, err)
			defer func() { must(t, a.Close(t.Context())) }()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			in, requests := io.Pipe()
			defer requests.Close()
			replies, out := io.Pipe()
			served := make(chan error, 1)
			go func() { served <- acpserver.Serve(ctx, a, in, out); _ = out.Close() }()

			lines := bufio.NewScanner(replies)
			call := func(method, params string) (result struct{ SessionID string }) {
				fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
				for lines.Scan() {
					if m, _ := jsonrpc.Parse(lines.Bytes()); m.IsResponse() {
						if json.Unmarshal(m.Result, &result) != nil {
							t.Fatalf("%s: %s", method, lines.Bytes())
						}
						break
					}
				}
				return result
			}
			call("initialize", `{"protocolVersion":1}`)
			id := call("session/new", fmt.Sprintf(`{"cwd":%q}`, home)).SessionID
			call("session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":"/tool read"}]}`, id))
			switch end {
			case "input ends":
				_ = requests.Close()
			case "output fails":
				_ = replies.Close()
				fmt.Fprintln(requests, "a line that needs an answer")
			default:
				cancel()
			}
			_, _ = io.Copy(io.Discard, replies)
			must(t, <-served)

			other, err := agent.Open(agent.Options{Home: home})
			must(t, err)
			if _, err := other.Resume(t.Context(), id, agent.SessionOptions{}); err != nil {
				t.Errorf("the session is not free: %v", err)
			}
			must(t, other.Close(t.Context()))
		})
	}
}
