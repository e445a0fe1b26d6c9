package jsonrpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestReaderOutlivesAnyLine(t *testing.T) {
	padded := func(head string, size int) string { return head + strings.Repeat("x", size-len(head)-2) + `"}` }
	for _, tt := range []struct{ line, want string }{
		{"\ufeff" + `{"jsonrpc":"2.0","id":"a","method":"m"}` + "\r\n ", `"a" ok`},
		{`{"jsonrpc":"2.0","id":1,"result":null}`, "1 ok"},
		{`{"jsonrpc":`, " -32700"},
		{"\xff\x00", " -32700"},
		{`[{"jsonrpc":"2.0","id":1,"method":"m"}]`, " -32600"},
		{`null`, " -32600"},
		{`{"jsonrpc":"2.0","id":{},"method":"m"}`, " -32600"},
		{`{"jsonrpc":"2.0","id":1,"method":7}`, "1 -32600"},
		{`{"id":1,"method":"m"}`, "1 -32600"},
		{`{"jsonrpc":"2.0","id":1}`, "1 -32600"},
		{padded(`{"jsonrpc":"2.0","id":1,"method":"m","params":"`, 12<<20), "1 ok"},
		{padded(`{"jsonrpc":"2.0","id":1,"method":"m","params":"`, 64<<20+1), "1 -32600"},
		{padded(`{"jsonrpc":"2.0","id":1,"result":"`, MaxLine+1), "1 failed"},
	} {
		var got []string
		for line := range Read(t.Context(), strings.NewReader(tt.line+"\n"+`{"jsonrpc":"2.0","id":2,"method":"last"}`)) {
			verdict := "ok"
			if line.Fault != nil {
				verdict = fmt.Sprint(line.Fault.Code)
			} else if line.Error != nil {
				verdict = "failed"
			}
			got = append(got, string(line.ID)+" "+verdict)
		}
		if want := []string{tt.want, "2 ok"}; !slices.Equal(got, want) {
			t.Errorf("%.60q: got %q, want %q", tt.line, got, want)
		}
	}
}

func TestWriterKeepsOrderAndCodes(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out)
	w.Send(Notify("n", "a\nb"))
	w.Send(Response(nil, nil, fmt.Errorf("wrapped: %w", Errorf(InvalidParams, "bad"))))
	w.Send(Response([]byte("1"), nil, errors.New("oops")))
	w.Close(t.Context())
	const want = `{"jsonrpc":"2.0","method":"n","params":"a\nb"}
{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"bad"}}
{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"oops"}}
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}

// Limit: Editor | output that it has not read | 8 MiB of updates, and as much of replies
func TestPeerThatStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, out := io.Pipe()
		w := NewWriter(out)
		var queued int
		go func() {
			for chunk := make([]byte, 1<<20); ; queued += len(chunk) {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		}()
		synctest.Wait()
		if queued < 8<<20 || queued > 24<<20 {
			t.Errorf("%d bytes wait for the peer", queued)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		w.Close(ctx) // the bubble fails if this, or the sender, stays blocked
		_ = peer.Close()
		<-w.Done()
	})
}

// Limit: Editor | output that it has not read | 8 MiB of updates, and as much of replies
func TestAReplyDoesNotWaitBehindNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, out := io.Pipe()
		w := NewWriter(out)
		w.Send("taken, and never read")
		synctest.Wait()
		w.Send(strings.Repeat("x", 8<<20))
		w.Reply("a wait here would be a deadlock")
		w.Reply(strings.Repeat("x", 8<<20))
		var queued atomic.Bool
		go func() { w.Reply("too many"); queued.Store(true) }()
		synctest.Wait()
		if queued.Load() {
			t.Error("replies have no bound")
		}
		_ = peer.Close()
		w.Close(t.Context())
	})
}
