package model_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/google"
	"charm.land/fantasy/providers/openaicompat"
	"charm.land/fantasy/providers/vercel"
	"github.com/anthropics/anthropic-sdk-go"
	"github.com/aws/smithy-go/eventstream"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// This file reads the recordings without any of belay's code.

func (r recording) expected(t *testing.T) reading {
	switch providerType := r.providerTypes()[0]; {
	case providerType == config.Anthropic, providerType == config.Bedrock:
		return r.byAnthropicSDK(t)
	case r.isResponses():
		return r.byFinalResponse(t)
	default:
		want := r.byFantasy(t, providerType)
		want.usage = r.lastTotals(t)
		return want
	}
}

// payloads returns the JSON of each event.
func (r recording) payloads(t *testing.T) (all [][]byte) {
	if strings.Contains(r.contentType, "amazon") {
		for body := strings.NewReader(r.body); ; {
			frame, err := eventstream.NewDecoder().Decode(body, nil)
			if errors.Is(err, io.EOF) {
				return all
			} else if err != nil {
				t.Fatal(err)
			}
			all = append(all, decodeAs[struct{ Bytes []byte }](t, frame.Payload).Bytes)
		}
	}
	for line := range strings.Lines(r.body) {
		if data, ok := strings.CutPrefix(line, "data:"); ok && strings.TrimSpace(data) != "[DONE]" {
			all = append(all, []byte(data))
		}
	}
	return all
}

func decodeAs[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return value
}

// recordedStops is keyed by the words of Anthropic, Responses and fantasy.
var recordedStops = map[string]session.StopReason{
	"end_turn":   session.StopDone,
	"tool_use":   session.StopDone,
	"completed":  session.StopDone,
	"stop":       session.StopDone,
	"tool-calls": session.StopDone,
	"max_tokens": session.StopLength,
	"incomplete": session.StopLength,
	"length":     session.StopLength,
}

func (r recording) byAnthropicSDK(t *testing.T) (want reading) {
	var message anthropic.Message
	for _, data := range r.payloads(t) {
		if err := message.Accumulate(decodeAs[anthropic.MessageStreamEventUnion](t, data)); err != nil {
			t.Fatal(err)
		}
	}
	for _, block := range message.Content {
		want.text += block.Text
		want.thoughts += block.Thinking
		if block.Type == "tool_use" {
			want.addCall(t, block.ID, block.Name, string(block.Input))
		}
	}
	u := message.Usage
	want.usage = session.Usage{Input: u.InputTokens, Output: u.OutputTokens, CacheRead: u.CacheReadInputTokens, CacheWrite: u.CacheCreationInputTokens}
	want.stop = recordedStops[string(message.StopReason)]
	return want
}

// byFinalResponse reads the last event, which repeats the whole response.
func (r recording) byFinalResponse(t *testing.T) (want reading) {
	events := r.payloads(t)
	response := decodeAs[struct {
		Response struct {
			Status string
			Output []struct {
				Type, Name, Arguments string
				CallID                string `json:"call_id"`
				Content, Summary      []struct{ Text string }
			}
			Usage struct {
				Input   int64         `json:"input_tokens"`
				Total   int64         `json:"total_tokens"`
				Details recordedCache `json:"input_tokens_details"`
			}
		}
	}](t, events[len(events)-1]).Response
	for _, item := range response.Output {
		for _, part := range item.Content {
			want.text += part.Text
		}
		var paragraphs []string
		for _, part := range item.Summary {
			paragraphs = append(paragraphs, part.Text)
		}
		want.thoughts += strings.Join(paragraphs, "\n\n")
		if item.Type == "function_call" {
			want.addCall(t, item.CallID, item.Name, item.Arguments)
		}
	}
	want.usage = response.Usage.Details.within(response.Usage.Input, response.Usage.Total)
	want.stop = recordedStops[response.Status]
	return want
}

func (r recording) byFantasy(t *testing.T, providerType string) (want reading) {
	server := httptest.NewServer(r)
	defer server.Close()
	provider, err := fantasyAt(server.URL, providerType)
	if err != nil {
		t.Fatal(err)
	}
	language, err := provider.LanguageModel(t.Context(), "recorded")
	if err != nil {
		t.Fatal(err)
	}
	parts, err := language.Stream(t.Context(), fantasy.Call{Prompt: fantasy.Prompt{fantasy.NewUserMessage("hello")}})
	if err != nil {
		t.Fatal(err)
	}
	for part := range parts {
		switch part.Type {
		case fantasy.StreamPartTypeTextDelta:
			want.text += part.Delta
		case fantasy.StreamPartTypeReasoningStart, fantasy.StreamPartTypeReasoningDelta:
			want.thoughts += part.Delta
		case fantasy.StreamPartTypeToolCall:
			want.addCall(t, part.ID, part.ToolCallName, part.ToolCallInput)
		case fantasy.StreamPartTypeFinish:
			want.stop = recordedStops[string(part.FinishReason)]
		case fantasy.StreamPartTypeError:
			t.Fatal(part.Error)
		}
	}
	return want
}

func fantasyAt(address, providerType string) (fantasy.Provider, error) {
	switch providerType {
	case config.Google: // which gives calls no ids, so fantasy would make them up
		return google.New(google.WithBaseURL(address), google.WithGeminiAPIKey(key), google.WithToolCallIDFunc(func() string { return "" }))
	case config.OpenRouter, config.Vercel: // they stream alike, and fantasy's OpenRouter takes no address
		return vercel.New(vercel.WithBaseURL(address), vercel.WithAPIKey(key))
	}
	return openaicompat.New(openaicompat.WithBaseURL(address), openaicompat.WithAPIKey(key))
}

type recordedCache struct {
	Read    int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

// within takes all that is not the prompt for output, as the bill does.
func (c recordedCache) within(prompt, total int64) session.Usage {
	return session.Usage{Input: prompt - c.Read - c.Written, Output: total - prompt, CacheRead: c.Read, CacheWrite: c.Written}
}

// lastTotals stands in for fantasy's usage, which adds up Gemini's running totals
// and misses the reasoning that xAI leaves out of completion_tokens.
func (r recording) lastTotals(t *testing.T) (usage session.Usage) {
	for _, data := range r.payloads(t) {
		event := decodeAs[struct {
			Usage struct {
				Prompt  int64         `json:"prompt_tokens"`
				Total   int64         `json:"total_tokens"`
				Details recordedCache `json:"prompt_tokens_details"`
			}
			UsageMetadata struct{ PromptTokenCount, CachedContentTokenCount, TotalTokenCount int64 }
		}](t, data)
		if u := event.Usage; u.Total > 0 {
			usage = u.Details.within(u.Prompt, u.Total)
		}
		if u := event.UsageMetadata; u.TotalTokenCount > 0 {
			usage = recordedCache{Read: u.CachedContentTokenCount}.within(u.PromptTokenCount, u.TotalTokenCount)
		}
	}
	return usage
}
