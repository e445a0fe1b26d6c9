package model_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// A draftStep is a piece of a stream, and the drafts after it.
type draftStep struct{ events, want string }

// draftSteps returns the steps of a reply with two calls.
func (w wire) draftSteps() []draftStep {
	if w.openCall == "" { // each call comes whole
		return []draftStep{{w.call, `read({"n":1})`}}
	}
	args := func(delta string) string { return strings.Replace(w.args, "%s", delta, 1) }
	endCall := map[string]string{
		"responses": w.call,
		"anthropic": sse(`{"type":"content_block_stop","index":1}`),
	}[w.name]
	second := strings.NewReplacer("c1", "c2", "read", "write", `"index":0`, `"index":1`, `"index":1`, `"index":2`).Replace
	return []draftStep{
		{w.start + w.openCall, `read()`},
		{args(`{\"n\"`), `read({"n")`},
		{args(`:1}`), `read({"n":1})`},
		{endCall + second(w.openCall), `read({"n":1}) write()`},
		{second(args(`{`)), `read({"n":1}) write({)`},
	}
}

func TestDraftsFollowTheStream(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		steps := w.draftSteps()
		drafted := make(chan struct{}, len(steps))
		m := w.open(t, key, func(rw http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			for _, step := range steps {
				_, _ = io.WriteString(rw, step.events)
				rw.(http.Flusher).Flush()
				select {
				case <-drafted:
				case <-time.After(10 * time.Second):
					return
				}
			}
			_, _ = io.WriteString(rw, w.length)
		})
		var seen []string
		missing := slices.Clone(steps)
		req := hello
		req.Drafting = func(drafts []model.Draft) {
			var calls []string
			for _, d := range drafts {
				calls = append(calls, d.Name+"("+string(d.Input)+")")
			}
			now := strings.Join(calls, " ")
			seen = append(seen, now)
			if len(missing) > 0 && now == missing[0].want {
				missing = missing[1:]
				drafted <- struct{}{}
			}
		}
		_, err := m.Stream(t.Context(), req, ignore)
		if len(missing) > 0 {
			t.Fatalf("the drafts were %q, and never %q", seen, missing[0].want)
		}
		if err != nil {
			t.Error(err)
		}
	})
}

func TestTokenLimitNamesTheCallThatWasArriving(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		if w.openCall == "" {
			t.Skip("each call comes whole")
		}
		var stream strings.Builder
		for _, step := range w.draftSteps() {
			stream.WriteString(step.events)
		}
		got, err := w.open(t, key, play(stream.String()+w.length)).Stream(t.Context(), hello, ignore)
		if err != nil || got.Stop != session.StopLength || got.CutCall != "write" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
