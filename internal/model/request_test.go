package model_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func inOrder(t *testing.T, body string, wants ...string) {
	t.Helper()
	rest := body
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in %s", want, body)
		}
	}
}

const png = "\x89PNG\r\n\x1a\n"

func TestAnImageGoesByItsBytes(t *testing.T) {
	content := []session.Part{
		{Type: session.ImagePart, MIME: "image/jpeg", Data: []byte(png)},
		{Type: session.ImagePart, MIME: "image/gif", Data: []byte("Not Found")},
	}
	req := model.Request{Messages: []fold.Message{
		{User: content},
		{Assistant: []fold.Block{{Call: &fold.Call{ID: "a", Name: "t", Input: "{}"}}}},
		{Results: []fold.Result{{ID: "a", Content: content}}},
	}}
	eachWire(t, func(t *testing.T, w wire) {
		if body := w.sent(t, req); strings.Count(body, "image/png") != 2 || strings.Count(body, "cannot be shown") != 2 {
			t.Errorf("got %s", body)
		}
	})
}

func TestHistoryReachesTheModel(t *testing.T) {
	req := model.Request{System: "rules", Messages: []fold.Message{
		{User: []session.Part{{Type: session.LinkPart, URI: "file:///linked"}, {Type: session.ResourcePart, URI: "file:///e", Text: "embedded"}}},
		{Assistant: []fold.Block{{Text: "before"}, {Call: &fold.Call{ID: "a", Name: "t", Input: "{}"}}, {Text: "after"}, {Call: &fold.Call{ID: "b", Name: "t", Input: "{}"}}}},
		{Results: []fold.Result{
			{ID: "a", Content: []session.Part{{Type: session.ImagePart, MIME: "image/png", Data: []byte(png)}}},
			{ID: "b", Content: session.Plain("second result"), IsError: true},
		}},
	}}
	eachWire(t, func(t *testing.T, w wire) {
		body := w.sent(t, req)
		inOrder(t, body, "file:///linked", "embedded", "before", "after", "second result", "iVBORw0KGgo=")
		inOrder(t, body, "rules")
	})
}

func TestSchemasAreInlinedExactlyAndAlwaysAlike(t *testing.T) {
	req := hello
	req.Tools = []model.Tool{{Name: "broken", Schema: json.RawMessage("[")}, {Name: "t", Schema: json.RawMessage(`{"required":["tree"],
		"properties":{"tree":{"anyOf":[{"$ref":"#/$defs/node"},{"type":"null"}]}},
		"$defs":{"node":{"type":"object","properties":{"next":{"$ref":"#/$defs/node"},"size":{"type":"integer","maximum":9007199254740993}}}}}`)}}
	eachWire(t, func(t *testing.T, w wire) {
		body := w.sent(t, req)
		inOrder(t, body, `"size"`, `"required":["tree"]`)
		if w.name != "google" { // fantasy sends Google no bounds
			inOrder(t, body, `"maximum":9007199254740993`)
		}
		if strings.Contains(body, "$ref") || body != w.sent(t, req) {
			t.Errorf("a reference is left, or a second request differs: %s", body)
		}
	})
}

func TestSealsGoBackOnlyToTheirMaker(t *testing.T) {
	streams := map[string]string{
		"chat": sse(`{"choices":[{"delta":{"reasoning_content":"hm"}}]}`) + wires[0].call,
		"anthropic": sse(`{"type":"content_block_start","content_block":{"type":"thinking"}}`,
			`{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hm"}}`,
			`{"type":"content_block_delta","delta":{"type":"signature_delta","signature":"signed"}}`, `{"type":"content_block_stop"}`),
		"google": sse(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t"},"thoughtSignature":"//79"}]}}]}`),
	}
	marks := map[string]string{"chat": `"reasoning_content":"hm"`, "anthropic": `"signed"`, "google": `"name":"t"},"thoughtSignature":"//79"`}
	for _, maker := range []wire{wires[0], wires[2], wires[3]} {
		var thought session.Reasoning
		if _, err := maker.open(t, key, play(streams[maker.name]+maker.stop)).Stream(t.Context(), hello, func(e session.Event) {
			r := e.(session.Reasoning)
			thought = session.Reasoning{Text: thought.Text + r.Text, Seal: r.Seal}
		}); err != nil {
			t.Fatal(err)
		}
		req := model.Request{Messages: []fold.Message{
			hello.Messages[0],
			{Assistant: []fold.Block{{Reasoning: &thought}, {Text: "so"}, {Call: &fold.Call{ID: "a", Name: "t", Input: "{}"}}}},
			{Results: []fold.Result{{ID: "a"}}},
		}}
		for _, w := range wires {
			// Another provider may well speak the same dialect.
			if req.Messages[1].Model = "other/gpt-5"; w == maker {
				if body := w.sent(t, req); strings.Contains(body, marks[w.name]) {
					t.Errorf("another provider's seal was sent: %s", body)
				}
				req.Messages[1].Model = "local/gpt-5"
			}
			body := w.sent(t, req)
			if w == maker {
				inOrder(t, body, marks[w.name])
			} else if strings.Contains(body, `"hm"`) || strings.Contains(body, `"signed"`) || strings.Contains(body, "//79") {
				t.Errorf("a seal of %s went to %s: %s", maker.name, w.name, body)
			}
		}
	}
}
