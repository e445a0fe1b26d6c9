package model_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func TestReply(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		stream := ": ping\n\n" + strings.Repeat(w.say("é"), 500) + w.call + w.stop
		streams := []string{stream, strings.ReplaceAll(stream, "\n", "\r\n")}
		if w.name != "anthropic" { // whose SDK wants the last blank line
			streams = append(streams, strings.TrimSpace(stream))
		}
		for _, stream := range streams {
			var texts []string
			got, err := w.open(t, key, play(stream)).Stream(t.Context(), hello, func(e session.Event) { texts = append(texts, e.(session.Text).Text) })
			want := model.Reply{
				Text:  strings.Repeat("é", 500),
				Calls: []fold.Call{{ID: "c1", Name: "read", Input: `{"n":1}`}},
				Stop:  session.StopDone, Usage: session.Usage{Input: 7, Output: 5, CacheRead: 3},
			}
			got.Cost, got.Sent = 0, time.Time{}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
			if strings.Join(texts, "") != strings.Repeat("é", 500) || texts[0] != "é" || len(texts) > 250 {
				t.Errorf("want the first delta alone and the rest merged, got %q", texts)
			}
		}
	})
}

func TestUnfinishedAnswerGivesNoCall(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		for stream, want := range map[string]string{
			"":                   "before the answer was complete",
			w.say("a") + w.call:  "before the answer was complete",
			w.call + w.stop[:20]: "before the answer was complete",
			"<html>Sign in":      "Sign in",
			w.call + sse(`{"type":"error","error":{"message":"Overloaded"}}`): "Overloaded",
		} {
			got, err := w.open(t, key, play(stream)).Stream(t.Context(), hello, ignore)
			if err == nil || !strings.Contains(err.Error(), want) || got.Calls != nil {
				t.Errorf("%q: got %+v, %v; want %q", stream, got, err, want)
			}
		}
		got, err := w.open(t, key, play(w.call+w.length)).Stream(t.Context(), hello, ignore)
		if err != nil || got.Stop != session.StopLength || got.Calls != nil || got.CutCall != "read" {
			t.Errorf("at the token limit: got %+v, %v", got, err)
		}
	})
}

func TestTextDoesNotWaitAndCancelEndsTheStream(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		m := w.open(t, key, func(rw http.ResponseWriter, r *http.Request) {
			play(w.say("a")+w.say("b")+w.text[:12])(rw, r)
			rw.(http.Flusher).Flush()
			<-r.Context().Done()
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := m.Stream(ctx, hello, func(e session.Event) {
			if e == (session.Text{Text: "b"}) {
				cancel()
			}
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlyTheProvidersOwnKeyIsSentAndNeverShown(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"} {
		t.Setenv(name, "from-the-environment")
	}
	eachWire(t, func(t *testing.T, w wire) {
		for apiKey, want := range map[string]string{key: "[redacted]>", "": "<>"} {
			_, err := w.open(t, apiKey, func(rw http.ResponseWriter, r *http.Request) {
				if header := fmt.Sprint(r.Header); strings.Contains(header, "from-the-environment") {
					t.Errorf("sent %s", header)
				}
				http.Error(rw, `{"error":{"message":"bad <`+r.Header.Get(w.keyHeader)+`>"}}`, http.StatusUnauthorized)
			}).Stream(t.Context(), hello, ignore)
			if err == nil || !strings.Contains(err.Error(), want+"; check providers.local.apiKey") {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestChatCallsAreAssembled(t *testing.T) {
	f := func(head, name, args string) string {
		return sse(fmt.Sprintf(`{"choices":[{"delta":{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}}]}`, head, name, args))
	}
	const i0, i1, x, y = `"index":0,`, `"index":1,`, `"id":"x",`, `"id":"y",`
	for name, stream := range map[string]string{
		"interleaved":    f(i0+x, "t", `{"a"`) + f(i1+y, "t", `{"b"`) + f(i0, "", ":1}") + f(i1, "", ":2}"),
		"no index":       f(x, "t", `{"a"`) + f("", "", ":1}") + f(y, "t", `{"b":2}`),
		"no id or index": f("", "t", `{"a":1}`) + f("", "t", "") + f("", "", `{"b":2}`),
		"one index":      f(i0+x, "t", `{"a":1}`) + f(i0+y, "t", `{"b":2}`),
		"one id":         f(i0+x, "t", `{"a":1}`) + f(i1+x, "t", `{"b":2}`),
		"all repeated":   f(i0+x, "t", `{"a"`) + f(i0+x, "t", ":1}") + f(i0+x, "t", `{"b":2}`) + f(i0+x, "t", ""),
	} {
		reply, err := wires[0].open(t, key, play(stream+wires[0].stop)).Stream(t.Context(), hello, ignore)
		var got []string
		for _, c := range reply.Calls {
			got = append(got, c.Name+c.Input)
		}
		if err != nil || !slices.Equal(got, []string{`t{"a":1}`, `t{"b":2}`}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
