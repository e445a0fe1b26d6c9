package model

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/belay/belay/session"
)

func FuzzStreamReadsTheSameInPieces(f *testing.F) {
	for _, events := range [][]string{
		{`{"choices":[{"delta":{"content":"a","reasoning":"b","tool_calls":[{"index":0,"id":"c","function":{"name":"n","arguments":"{}"}}]},"finish_reason":"stop"}]}`, done},
		{`{"candidates":[{"content":{"parts":[{"text":"a","thought":true},{"functionCall":{"name":"n","args":{}},"thoughtSignature":"s"}]},"finishReason":"STOP"}]}`},
		{`{"type":"response.output_text.delta","delta":"a"}`, `{"type":"response.output_item.done","item":{"type":"reasoning"}}`, `{"type":"response.completed"}`},
		{"null", `{"error":{}}`},
	} {
		f.Add("data: " + strings.Join(events, "\n\ndata: ") + "\r\n\r\n")
	}
	f.Fuzz(func(t *testing.T, stream string) {
		for _, d := range []dialect{chatDialect, googleDialect, responsesDialect, gatewayDialect()} {
			read := func(body io.Reader) string {
				var said strings.Builder
				a := newAnswer(t, func(e session.Event) {
					if text, ok := e.(session.Text); ok {
						said.WriteString(text.Text)
					}
				})
				err := a.read(body, d.decoder())
				a.finish()
				reply := a.reply()
				if err == nil && reply.Stop == "" {
					t.Error("an answer without an end passes for whole")
				}
				for _, c := range reply.Calls {
					said.WriteString(c.Name + c.Input)
				}
				return fmt.Sprint(said.String(), reply.Stop, reply.Usage, err)
			}
			if whole, pieces := read(strings.NewReader(stream)), read(iotest.OneByteReader(strings.NewReader(stream))); whole != pieces {
				t.Errorf("got %q whole and %q in pieces", whole, pieces)
			}
		}
	})
}

func newAnswer(t *testing.T, emit func(session.Event)) *answer {
	a := &answer{model: &Model{stall: time.Hour}, emit: emit}
	a.watch = a.model.watch(Request{}, a, func() {})
	t.Cleanup(a.watch.stop)
	return a
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

// Limit: Model | an event; a whole streamed answer | 64 MiB; 256 MiB
func TestAnEndlessAnswerIsRefused(t *testing.T) {
	filler := strings.Repeat("x", 8<<10) + "\n"
	for line, want := range map[string]string{"data:": "event of more than 64 MiB", ":": "limit of 256 MiB"} {
		if err := newAnswer(t, nil).read(endless(line+filler), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
