package model_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// serve returns settings in which the provider "local" is this handler.
func serve(t testing.TB, p config.Provider, handler http.HandlerFunc) config.Settings {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	p.BaseURL = server.URL
	return config.Settings{Providers: map[string]config.Provider{"local": p}}
}

func open(t testing.TB, s config.Settings, id string) *model.Model {
	t.Helper()
	m, err := model.Open(t.Context(), s, "local/"+id)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

// record passes on each request as "PATH HEADERS BODY".
func record(requests chan<- string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprint(r.URL, " ", r.Header, " ", string(body))
		next(w, r)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %s", part, text)
		}
	}
}

var withTool = model.Request{System: "be brief", Messages: hello.Messages, Tools: []model.Tool{{Name: "t"}}, Effort: "low"}

func TestEachProvidersRequest(t *testing.T) {
	const cached = `"cache_control":{"type":"ephemeral"}`
	for _, c := range []struct {
		kind, id string
		wire     int
		want     []string
	}{
		{config.Anthropic, "claude-sonnet-4-6", 2, []string{"/v1/messages", `"effort":"low"`, `"type":"adaptive"`, `"be brief",` + cached, `"hello",` + cached}},
		{config.Anthropic, "claude-opus-4-5-20251101", 2, []string{`"budget_tokens":2048`, `"max_tokens":32000`}},
		{config.OpenAI, "gpt-5", 1, []string{"/responses", `"effort":"low"`, `"store":false`, "reasoning.encrypted_content"}},
		{config.OpenAI, "tuned", 1, []string{"/responses", `"effort":"low"`}},
		{config.Azure, "my-deployment", 1, []string{"/openai/v1/responses"}},
		{config.Azure, "gpt-5", 1, []string{"/openai/v1/responses", "Api-Key:[" + key}},
		{config.Google, "gemini-3-pro-preview", 3, []string{":streamGenerateContent?alt=sse", `"thinkingLevel":"LOW"`, `"includeThoughts":true`}},
		{config.Google, "gemini-2.5-pro", 3, []string{`"thinkingBudget":2048`}},
		{config.OpenRouter, "anthropic/new", 0, []string{`"reasoning":{"effort":"low"}`, cached + `,"text":"hello"`}},
		{config.Vercel, "anthropic/new", 0, []string{`"reasoning":{"effort":"low"}`, cached + `,"content":"be brief"`}},
		{config.Ollama, "qwen3", 0, []string{"/v1/chat/completions", `"reasoning_effort":"low"`}},
	} {
		requests := make(chan string, 1)
		s := serve(t, config.Provider{Type: c.kind, APIKey: key}, record(requests, play(wires[c.wire].stop)))
		if _, err := open(t, s, c.id).Stream(t.Context(), withTool, ignore); err != nil {
			t.Fatal(err)
		}
		has(t, <-requests, c.want...)
	}
}

func TestEncryptedThoughtsGoBackOnlyToTheirModel(t *testing.T) {
	detail := func(members string) string {
		return sse(`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","index":0,` + members + `}]}}]}`)
	}
	pieces := detail(`"text":"h"`) + detail(`"text":"m"`) + detail(`"signature":"sealed"`) + wires[0].stop
	const joined = `"reasoning_details":[{"type":"reasoning.text","index":0,"text":"hm","signature":"sealed"}]`
	for kind, c := range map[string]struct{ stream, want string }{
		config.OpenRouter: {pieces, joined},
		config.Vercel:     {pieces, joined},
		config.OpenAI: {
			sse(`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","encrypted_content":"sealed"}}`) + wires[1].stop,
			`{"encrypted_content":"sealed","summary":[],"type":"reasoning"},{"arguments":"{}"`,
		},
	} {
		requests := make(chan string, 3)
		s := serve(t, config.Provider{Type: kind, APIKey: key}, record(requests, play(c.stream)))
		var history fold.History
		ask := func(id string, emit func(session.Event)) string {
			history.Apply(session.StepStart{})
			if _, err := open(t, s, id).Stream(t.Context(), model.Request{Messages: history.Messages()}, emit); err != nil {
				t.Fatal(err)
			}
			return <-requests
		}
		history.Apply(session.Prompt{Content: session.Plain("go")})
		ask("gpt-5", history.Apply)
		history.Apply(session.StepEnd{Model: "local/gpt-5"})
		history.Apply(session.ToolCall{ID: "a", Name: "t", Input: "{}"})
		has(t, ask("gpt-5", ignore), c.want)
		if other := ask("gpt-5-mini", ignore); strings.Contains(other, "sealed") {
			t.Errorf("%s: another model got %s", kind, other)
		}
	}
}

// playAWS wraps server-sent events in AWS's event stream, and may end in an exception.
func playAWS(stream, exception string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		for event := range strings.SplitSeq(strings.TrimSpace(stream), "\n\n") {
			_, data, _ := strings.Cut(event, "data: ")
			payload, _ := json.Marshal(map[string][]byte{"bytes": []byte(data)})
			kind := eventstream.Headers{{Name: ":message-type", Value: eventstream.StringValue("event")}, {Name: ":event-type", Value: eventstream.StringValue("chunk")}}
			_ = eventstream.NewEncoder().Encode(w, eventstream.Message{Headers: kind, Payload: payload})
		}
		if exception != "" {
			kind := eventstream.Headers{{Name: ":message-type", Value: eventstream.StringValue("exception")}, {Name: ":exception-type", Value: eventstream.StringValue(exception)}}
			_ = eventstream.NewEncoder().Encode(w, eventstream.Message{Headers: kind, Payload: []byte(`{"message":"the cause"}`)})
		}
	}
}

func TestBedrock(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "static", "AWS_SESSION_TOKEN": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_BEARER_TOKEN_BEDROCK": "",
		"ANTHROPIC_API_KEY": "of-another-provider", "ANTHROPIC_AUTH_TOKEN": "of-another-provider",
	} {
		t.Setenv(name, value)
	}
	const id = "eu.anthropic.claude-sonnet-4-6"
	w := wires[2]
	for apiKey, want := range map[string]string{key: "Bearer " + key, "": "/eu-west-1/bedrock/aws4_request"} {
		requests := make(chan string, 1)
		p := config.Provider{Type: config.Bedrock, APIKey: apiKey, Region: "eu-west-1"}
		reply, err := open(t, serve(t, p, record(requests, playAWS(w.call+w.stop, ""))), id).Stream(t.Context(), withTool, ignore)
		if err != nil || len(reply.Calls) != 1 || reply.Cost == 0 {
			t.Fatalf("got %+v, %v", reply, err)
		}
		request := <-requests
		has(t, request, "/model/"+id+"/invoke-with-response-stream", want, `"anthropic_version":"bedrock-2023-05-31"`)
		if strings.Contains(request, "of-another-provider") || strings.Contains(request, "x-api-key") {
			t.Errorf("Anthropic's key is sent or signed: %s", request)
		}
		for exception, want := range map[string]model.Kind{"": model.Temporary, "throttlingException": model.Temporary, "validationException": model.Final} {
			if f := failureOf(t, open(t, serve(t, p, playAWS(w.call, exception)), id)); f.Kind != want {
				t.Errorf("%q: got %#v", exception, f)
			}
		}
	}
}

func TestLocalServersAreAskedForModelsAndWindows(t *testing.T) {
	for kind, c := range map[string]struct{ path, body string }{
		config.LlamaCpp: {"/props", `{"default_generation_settings":{"n_ctx":4096}}`},
		config.Ollama:   {"/api/ps", `{"models":[{"name":"other","context_length":1},{"name":"coder","context_length":4096}]}`},
		config.LMStudio: {"/api/v0/models", `{"data":[{"id":"coder","max_context_length":99999,"loaded_context_length":4096}]}`},
	} {
		mux := http.NewServeMux()
		mux.Handle("/v1/models", play(`{"data":[{"id":"coder"},{"id":"nomic-embed-text"}]}`))
		mux.Handle(c.path, play(c.body))
		s := model.Discover(t.Context(), serve(t, config.Provider{Type: kind}, mux.ServeHTTP), []string{"local"})
		if got := s.Providers["local"].Models; len(got) != 1 || open(t, s, "coder").Window() != 4096 {
			t.Errorf("%s: got %+v", kind, got)
		}
	}
}

func TestCost(t *testing.T) {
	price := &config.Price{Input: 1e6, Output: 10e6, CacheRead: 0.1e6, CacheWrite: 1.25e6}
	p := config.Provider{Models: map[string]config.Model{"m": {Price: price}}}
	for stream, want := range map[string]float64{
		wires[0].stop: 7 + 50 + 0.3, sse(`{"usage":{"cost":2}}`, "[DONE]"): 2,
		sse(`{"usage":{"prompt_tokens":10,"prompt_tokens_details":{"cache_write_tokens":4}}}`, "[DONE]"): 6 + 4*1.25,
		sse(`{"usage":{"prompt_tokens":1,"completion_tokens":2,"total_tokens":6}}`, "[DONE]"):            1 + 50, // with reasoning, as xAI counts
	} {
		if got, err := open(t, serve(t, p, play(stream)), "m").Stream(t.Context(), hello, ignore); err != nil || math.Abs(got.Cost-want) > 1e-9 {
			t.Errorf("got %+v, %v; want %v", got, err, want)
		}
	}
	s := config.Settings{Providers: map[string]config.Provider{config.Google: {APIKey: key}, config.OpenAI: {APIKey: key}}}
	for _, c := range model.Choices(s) {
		if c.Price.CacheRead > c.Price.Input {
			t.Errorf("%s: the cache costs more than none: %+v", c.Ref, c.Price)
		}
	}
}
