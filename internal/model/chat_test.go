package model_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func TestChatContentInChunks(t *testing.T) {
	stream := sse(
		`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"reference","reference_ids":[1]},{"type":"text","text":"a"}]}}]}`,
		`{"choices":[{"delta":{"content":null}}]}`,
		`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":"so"}]}}]}`)
	var got []session.Event
	_, err := wires[0].open(t, key, play(stream+wires[0].say("b")+wires[0].stop)).Stream(t.Context(), hello, func(e session.Event) { got = append(got, e) })
	want := []session.Event{session.Reasoning{Text: "hm"}, session.Text{Text: "a"}, session.Reasoning{Text: "so"}, session.Text{Text: "b"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestChatSignaturesGoBackOnTheirCalls(t *testing.T) {
	calls := sse(
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"t","arguments":"{}"},"extra_content":{"google":{"thought_signature":"first"}}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"t","arguments":"{}"}},{"index":2,"id":"c","function":{"name":"t","arguments":"{}"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":2,"extra_content":{"google":{"thought_signature":"late"}}}]}}]}`)
	for _, end := range []string{wires[0].stop, sse("[DONE]"), sse(`{"choices":[{"finish_reason":"stop"}]}`)} {
		var blocks []fold.Block
		reply, err := wires[0].open(t, key, play(calls+end)).Stream(t.Context(), hello, func(e session.Event) {
			stored, _ := json.Marshal(e) // as after a restart
			blocks = append(blocks, fold.Block{Reasoning: new(session.Reasoning)})
			_ = json.Unmarshal(stored, blocks[len(blocks)-1].Reasoning)
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range reply.Calls {
			blocks = append(blocks, fold.Block{Call: &c})
		}
		req := model.Request{Messages: []fold.Message{
			hello.Messages[0],
			{Assistant: []fold.Block{{Call: &fold.Call{ID: "old", Name: "t", Input: "{}"}}}},
			{Results: []fold.Result{{ID: "old"}}},
			{Assistant: blocks, Model: "local/gpt-5"},
			{Results: []fold.Result{{ID: "a"}, {ID: "b"}, {ID: "c"}}},
		}}
		for i, w := range wires {
			body, want := w.sent(t, req), 0
			if i == 0 {
				want = 2
				inOrder(t, body, `"tool_call_id":"old"`, `"extra_content":{"google":{"thought_signature":"first"}}`, `"id":"a"`, `"id":"b"`, `"late"`, `"id":"c"`)
			}
			if strings.Count(body, "first")+strings.Count(body, "late") != want || strings.Contains(body, "reasoning_content") {
				t.Errorf("%s: got %s", w.name, body)
			}
		}
	}
}
