package model_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// TestEachRefusalGetsItsRepair has a server refuse each request that holds a
// text, or lacks one. The second request must pass.
func TestEachRefusalGetsItsRepair(t *testing.T) {
	picture := func(bytes string) session.Part {
		return session.Part{Type: session.ImagePart, Data: []byte(png + bytes)}
	}
	const oldest, largest, newest = "iVBORw0KGgph", "iVBORw0KGgpiYmJi", "iVBORw0KGgpj"
	thought := func(kind string) fold.Block {
		return fold.Block{Reasoning: &session.Reasoning{Text: "hm", Seal: &session.Seal{Provider: kind, Signature: []byte("signed"), Encrypted: "sealed"}}}
	}
	for _, c := range []struct {
		wire, status            int
		says, holds, lacks, and string
	}{
		{0, 400, "Unexpected role 'user' after role 'tool'", "", "(no reply)", "next"},
		{0, 500, "Conversation roles must alternate user/assistant", "", `(no reply)","role":"assistant"},{"content":[{"image_url"`, "next"},
		{0, 400, "thinking is enabled but reasoning_content is missing in assistant tool call message at index 2", "", `"reasoning_content":"(none)"`, `"hm"`},
		{0, 400, "property 'reasoning_content' is unsupported", "reasoning_content", "", ""},
		{0, 400, "Tool call id was call.1 but must be a-z, A-Z, 0-9, with a length of 9.", "call.1", "", "ownid"},
		{0, 500, "Tool call IDs should be alphanumeric strings with length 9!", "call.1", "", "ownid"},
		{0, 400, "Unrecognized request argument supplied: reasoning_effort", "reasoning_effort", "", ""},
		{1, 400, "Your organization must be verified to generate reasoning summaries.", `"summary":"auto"`, "", `"effort":"low"`},
		{1, 400, "The encrypted content for item rs_1 could not be verified.", "sealed", "", ""},
		{2, 400, "messages.1.content.0: Invalid `signature` in `thinking` block", "signed", "", "call.1"},
		{2, 400, "max_tokens: 32000 > 8192, which is the maximum allowed", `"max_tokens":32000`, "", ""},
		{2, 400, "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum", largest, "", oldest},
		{2, 400, "Could not process image", newest, "", largest},
		{2, 413, "request_too_large", oldest, "", newest},
		{3, 400, "Corrupted thought signature.", "c2lnbmVk", "", ""},
	} {
		w := wires[c.wire]
		bodies := make(chan string, 2)
		m := w.open(t, key, func(rw http.ResponseWriter, r *http.Request) {
			data, _ := io.ReadAll(r.Body)
			body := string(data)
			if bodies <- body; c.holds != "" && strings.Contains(body, c.holds) || !strings.Contains(body, c.lacks) {
				http.Error(rw, fmt.Sprintf(`{"error":{"message":%q}}`, c.says), c.status)
				return
			}
			play(w.stop)(rw, r)
		})
		req := model.Request{Effort: "low", Messages: []fold.Message{
			{User: []session.Part{picture("a"), picture("bbbb")}},
			{Assistant: []fold.Block{{Text: "no thought"}}, Model: m.Ref()},
			{User: session.Plain("go")},
			{Assistant: []fold.Block{thought(w.kind), {Call: &fold.Call{ID: "ownid", ModelID: "call.1", Name: "t", Input: "{}"}}}, Model: m.Ref()},
			{Results: []fold.Result{{ID: "ownid"}}},
			{User: session.Plain("next")},
			{User: []session.Part{picture("c")}},
		}}
		window := m.Window()
		_, err := m.Stream(t.Context(), req, ignore)
		f, _ := errors.AsType[*model.Failure](err)
		if f == nil {
			t.Fatalf("%s: the first request gives %v", c.says, err)
		}
		repair, ok := m.Repair(req, f)
		if _, err := m.Stream(t.Context(), req.With(repair), ignore); !ok || err != nil {
			t.Errorf("%s: after %+v, %v", c.says, repair, err)
			continue
		}
		<-bodies
		has(t, <-bodies, c.and)
		if _, again := m.Repair(req.With(repair), f); again && repair.Images == nil {
			t.Errorf("%s: the repair is offered twice", c.says)
		}
		if c.status == http.StatusRequestEntityTooLarge {
			if m.Overflowed(f, 100); m.Window() != window {
				t.Errorf("a limit of bytes cut the window to %d", m.Window())
			}
		}
	}
}

func TestTheAPICanBeChosenAndAServerMayLackResponses(t *testing.T) {
	for _, c := range []struct {
		kind, api, path string
		wire, repairs   int
	}{
		{config.OpenAI, config.ChatAPI, "/chat/completions", 0, 0},
		{config.OpenAICompat, config.ResponsesAPI, "/responses", 1, 0},
		{config.OpenAI, "", "/chat/completions", 0, 1},
	} {
		mux := http.NewServeMux()
		mux.Handle(c.path, play(wires[c.wire].stop))
		m, req := open(t, serve(t, config.Provider{Type: c.kind, API: c.api, APIKey: key}, mux.ServeHTTP), "mine"), hello
		for range c.repairs {
			repair, _ := m.Repair(req, failureOf(t, m))
			req = req.With(repair)
		}
		if _, err := m.Stream(t.Context(), req, ignore); err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

// A summary's request has a limit and an effort of its own. If their refusal is not
// mended, a full session can never go on.
func TestASummaryGetsThroughAndLeavesTheStepsTheirEffort(t *testing.T) {
	const limit, effort = `"max_tokens":16000`, `"reasoning_effort":"minimal"`
	for says, holds := range map[string]string{
		"Invalid max_tokens value, the valid range of max_tokens is [1, 8192]": limit,
		"Range of max_tokens should be [1, 8192]":                              limit,
		"`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model": limit,
		"The maximum tokens you requested exceeds the model limit of 8192":                                                                       limit,
		"Unable to submit request because it has a maxOutputTokens value of 16000 but the supported range is from 1 (inclusive) to 8193":         limit,
		"max_tokens: 16000 > 8192, which is the maximum allowed":                                                                                 limit,
		"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.":                             `"max_tokens"`,
		"Unsupported value: 'reasoning_effort' does not support 'minimal' with this model.":                                                      effort,
		"Model grok-4 does not support parameter reasoningEffort.":                                                                               effort,
		"Reasoning is mandatory for this endpoint and cannot be disabled.":                                                                       effort,
	} {
		bodies := make(chan string, 3)
		p := config.Provider{Type: config.OpenAICompat, APIKey: key, Models: map[string]config.Model{"mine": {Efforts: []string{"minimal", "high"}}}}
		m := open(t, serve(t, p, func(rw http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bodies <- string(body); strings.Contains(string(body), holds) {
				rw.WriteHeader(http.StatusBadRequest)
				_ = json.NewEncoder(rw).Encode(map[string]string{"error": says}) // which escapes ">", as a gateway in Go does
				return
			}
			play(wires[0].stop)(rw, r)
		}), "mine")
		summary, step := hello, hello
		summary.MaxTokens, step.Effort = 16_000, "high"
		_, err := m.Stream(t.Context(), summary, ignore)
		f, _ := errors.AsType[*model.Failure](err)
		if f == nil {
			t.Fatalf("%s: the first request gives %v", says, err)
		}
		repair, ok := m.Repair(summary, f)
		if _, err := m.Stream(t.Context(), summary.With(repair), ignore); !ok || err != nil {
			t.Errorf("%s: no repair helps", says)
			continue
		}
		_, err = m.Stream(t.Context(), step.With(repair), ignore)
		if _, _, body := <-bodies, <-bodies, <-bodies; err != nil || !strings.Contains(body, `"reasoning_effort":"high"`) {
			t.Errorf("%s: the next step sends %s, and gives %v", says, body, err)
		}
	}
}

func TestAModelThatLacksResponsesGetsChat(t *testing.T) {
	for _, says := range []string{
		"This model is not supported by Responses API.",
		"The requested operation is unsupported.",
		"Azure OpenAI Responses API is enabled only for api-version 2025-03-01-preview and later",
	} {
		m := open(t, serve(t, config.Provider{Type: config.Azure, APIKey: key}, func(rw http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/responses") {
				http.Error(rw, fmt.Sprintf(`{"error":{"message":%q}}`, says), http.StatusBadRequest)
				return
			}
			play(wires[0].stop)(rw, r)
		}), "mine")
		repair, _ := m.Repair(hello, failureOf(t, m))
		if _, err := m.Stream(t.Context(), hello.With(repair), ignore); err != nil {
			t.Error(err)
		}
	}
}

// streamRepaired sends a request, and again with each repair that its refusal suggests.
func streamRepaired(t *testing.T, m *model.Model, req model.Request) (repairs int, err error) {
	for ; ; repairs++ {
		_, err := m.Stream(t.Context(), req, ignore)
		f, failed := errors.AsType[*model.Failure](err)
		if !failed {
			return repairs, err
		}
		repair, ok := m.Repair(req, f)
		if !ok {
			return repairs, err
		}
		req = req.With(repair)
	}
}
