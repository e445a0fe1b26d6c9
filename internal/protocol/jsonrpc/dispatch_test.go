package jsonrpc_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// dispatch answers each request with its method's name, and returns the output.
func dispatch(t *testing.T, d jsonrpc.Dispatcher, input string) string {
	t.Helper()
	var out strings.Builder
	d.Out = jsonrpc.NewWriter(&out)
	d.Handle = func(m jsonrpc.Message, respond jsonrpc.Responder) {
		if m.IsRequest() {
			respond(jsonrpc.Response(m.ID, m.Method, nil), nil)
		}
	}
	if !d.Run(t.Context(), strings.NewReader(input)) {
		t.Error("Run did not report the end of input")
	}
	d.Out.Close(t.Context())
	return out.String()
}

func TestBatchIsAnsweredAsOneIfAllowed(t *testing.T) {
	const input = `[{"jsonrpc":"2.0","id":1,"method":"a"},{"jsonrpc":"2.0","method":"news"},{"id":2}]`
	got := dispatch(t, jsonrpc.Dispatcher{Batches: func() bool { return true }}, input)
	if want := `[{"jsonrpc":"2.0","id":1,"result":"a"},{"jsonrpc":"2.0","id":2,"error":`; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want it to start with %s", got, want)
	}
	if got := dispatch(t, jsonrpc.Dispatcher{}, input); !strings.Contains(got, "batches are not supported") {
		t.Errorf("without batches: got %s", got)
	}
}

// Limit: Editor | open requests | 16,384
func TestOpenRequestsAreLimitedEvenUnderOneID(t *testing.T) {
	const input = `{"jsonrpc":"2.0","id":2,"method":"a"}`
	d := jsonrpc.Dispatcher{Open: new(jsonrpc.Requests)}
	var done func()
	for range 16_384 {
		_, done = d.Open.Track(t.Context(), json.RawMessage("1"))
	}
	if got := dispatch(t, d, input); !strings.Contains(got, "which is the limit") {
		t.Errorf("at the limit: got %s", got)
	}
	done()
	if got := dispatch(t, d, input); !strings.Contains(got, `"result":"a"`) {
		t.Errorf("under the limit: got %s", got)
	}
}

func TestCancelReachesTheNewestRequestOfAnID(t *testing.T) {
	var open jsonrpc.Requests
	id, cause := json.RawMessage("1"), errors.New("withdrawn")
	_, oldDone := open.Track(t.Context(), id)
	ctx, done := open.Track(t.Context(), id)
	defer done()
	oldDone()
	open.Cancel(id, cause)
	if got := context.Cause(ctx); !errors.Is(got, cause) {
		t.Errorf("the cause is %v", got)
	}
}
