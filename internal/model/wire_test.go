package model_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

const key = "key-of-the-test"

// A wire is a dialect's events. In text and args, %s is the delta. start comes before
// text, and openCall before args.
type wire struct{ name, kind, keyHeader, start, text, call, openCall, args, stop, length string }

var wires = []wire{{
	name: "chat", kind: config.OpenAICompat, keyHeader: "Authorization",
	text:     sse(`{"choices":[{"delta":{"content":"%s"}}]}`),
	call:     sse(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"read","arguments":"{\"n\":1}"}}]}}]}`),
	openCall: sse(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","type":"function","function":{"name":"read"}}]}}]}`),
	args:     sse(`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"%s"}}]}}]}`),
	stop:     sse(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`, `{"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":3}}}`, "[DONE]"),
	length:   sse(`{"choices":[{"finish_reason":"length"}]}`, "[DONE]"),
}, {
	name: "responses", kind: config.OpenAI, keyHeader: "Authorization",
	text:     sse(`{"type":"response.output_text.delta","delta":"%s"}`),
	call:     sse(`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c1","name":"read","arguments":"{\"n\":1}"}}`),
	openCall: sse(`{"type":"response.output_item.added","item":{"type":"function_call","call_id":"c1","name":"read"}}`),
	args:     sse(`{"type":"response.function_call_arguments.delta","delta":"%s"}`),
	stop:     sse(`{"type":"response.completed","response":{"usage":{"input_tokens":10,"output_tokens":5,"input_tokens_details":{"cached_tokens":3}}}}`),
	length:   sse(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`),
}, {
	name: "anthropic", kind: config.Anthropic, keyHeader: "X-Api-Key",
	start: sse(`{"type":"message_start","message":{"usage":{"input_tokens":7,"cache_read_input_tokens":3}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`),
	text: sse(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"%s"}}`),
	call: sse(`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c1","name":"read","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"n\":1}"}}`),
	openCall: sse(`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c1","name":"read","input":{}}}`),
	args:     sse(`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"%s"}}`),
	stop:     sse(`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":7,"output_tokens":5,"cache_read_input_tokens":3}}`, `{"type":"message_stop"}`),
	length:   sse(`{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}`, `{"type":"message_stop"}`),
}, {
	name: "google", kind: config.Google, keyHeader: "X-Goog-Api-Key",
	text:   sse(`{"candidates":[{"content":{"parts":[{"text":"%s"}]}}]}`),
	call:   sse(`{"candidates":[{"content":{"parts":[{"functionCall":{"id":"c1","name":"read","args":{"n":1}}}]}}]}`),
	stop:   sse(`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":5,"cachedContentTokenCount":3}}`),
	length: sse(`{"candidates":[{"finishReason":"MAX_TOKENS"}]}`),
}}

var eventType = regexp.MustCompile(`^\{"type": ?"([\w.]+)"`)

// sse frames events, and names each that has a type, as Anthropic and OpenAI do.
func sse(events ...string) (stream string) {
	for _, data := range events {
		if match := eventType.FindStringSubmatch(data); match != nil {
			stream += "event: " + match[1] + "\n"
		}
		stream += "data: " + data + "\n\n"
	}
	return stream
}

func (w wire) say(text string) string { return strings.Replace(w.text, "%s", text, 1) }

func eachWire(t *testing.T, test func(*testing.T, wire)) {
	for _, w := range wires {
		t.Run(w.name, func(t *testing.T) { test(t, w) })
	}
}

func (w wire) open(t testing.TB, apiKey string, handler http.HandlerFunc) *model.Model {
	t.Helper()
	return open(t, serve(t, config.Provider{Type: w.kind, APIKey: apiKey}, handler), "gpt-5")
}

func play(stream string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, stream)
	}
}

// sent returns the body of the request that the model makes.
func (w wire) sent(t *testing.T, req model.Request) string {
	t.Helper()
	bodies := make(chan []byte, 1)
	m := w.open(t, key, func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		play(w.stop)(rw, r)
	})
	if _, err := m.Stream(t.Context(), req, ignore); err != nil {
		t.Fatal(err)
	}
	return string(<-bodies)
}

func ignore(session.Event) {}

var hello = model.Request{Messages: []fold.Message{{User: session.Plain("hello")}}}
