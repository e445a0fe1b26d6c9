package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/session"
)

var anthropicDialect = dialect{
	provider: func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		return anthropic.New(anthropic.WithBaseURL(baseURL), anthropic.WithAPIKey(sdkKey), anthropic.WithHTTPClient(client))
	},
	keyHeader: "X-Api-Key",
	decoder:   func() decoder { return new(anthropicStream).decode },
	reply: func(_ *Model, _ Request, blocks []fold.Block) []fantasy.MessagePart {
		return replyParts(blocks, anthropicThought)
	},
	options:    anthropicOptions,
	needsLimit: true,
}

func anthropicThought(r *session.Reasoning) fantasy.MessagePart {
	if r.Seal.Provider != config.Anthropic {
		return nil
	}
	seal := &anthropic.ReasoningOptionMetadata{Signature: string(r.Seal.Signature), RedactedData: r.Seal.Encrypted}
	return fantasy.ReasoningPart{Text: r.Text, ProviderOptions: fantasy.ProviderOptions{anthropic.Name: seal}}
}

func anthropicOptions(m *Model, req Request, call *fantasy.Call) {
	var options anthropic.ProviderOptions
	effort := m.effort(req)
	switch budget := min(budgets[effort], *call.MaxOutputTokens-1024); {
	case m.facts.budgeted && budget >= 1024:
		options.Thinking = &anthropic.ThinkingProviderOption{BudgetTokens: budget}
	case m.facts.budgeted:
	case effort != "":
		options.Effort, options.ThinkingDisplay = new(anthropic.Effort(effort)), new(anthropic.ThinkingDisplaySummarized)
	case m.facts.reasons && !req.has(noEffort) && strings.Contains(m.id, "claude"):
		// It thinks unasked, and shows that only when asked.
		options.ExtraBody = map[string]any{"thinking": map[string]string{"type": "adaptive", "display": "summarized"}}
	}
	call.ProviderOptions = fantasy.ProviderOptions{anthropic.Name: &options}
	if len(call.Tools) == 0 { // a request without tools is never extended
		return
	}
	mark := fantasy.ProviderOptions{anthropic.Name: &anthropic.ProviderCacheControlOptions{CacheControl: anthropic.CacheControl{Type: "ephemeral"}}}
	call.Prompt[0].ProviderOptions = mark
	for _, i := range cacheMarks(req.Messages) {
		call.Prompt[len(call.Prompt)-len(req.Messages)+i].ProviderOptions = mark
	}
}

type anthropicEvent struct {
	Type  string
	Index int
	Block anthropicBlock `json:"content_block"`
	Delta struct {
		Text, Thinking, Signature string
		PartialJSON               string `json:"partial_json"`
		StopReason                string `json:"stop_reason"`
	}
	Message struct{ Usage anthropicUsage }
	Usage   anthropicUsage
}

type anthropicBlock struct {
	Type, ID, Name, Text, Thinking, Signature, Data string
	Input                                           json.RawMessage
}

type anthropicUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

type anthropicStream struct {
	block anthropicBlock // the open one
}

func (s *anthropicStream) decode(a *answer, data []byte) error {
	var e anthropicEvent
	if err := unmarshal(data, &e); err != nil {
		return err
	}
	c := a.last(func(c *call) bool { return c.index == e.Index })
	switch e.Type {
	case "message_start":
		a.usage = session.Usage(e.Message.Usage)
	case "content_block_start":
		s.block, a.pondering = e.Block, strings.HasSuffix(e.Block.Type, "thinking")
		a.reasoning(e.Block.Thinking)
		a.text(e.Block.Text)
		if e.Block.Type == "tool_use" {
			a.begin(call{index: e.Index, id: e.Block.ID, name: e.Block.Name})
		}
	case "content_block_delta":
		a.hollow = cmp.Or(e.Delta.Thinking, e.Delta.Text, e.Delta.Signature, e.Delta.PartialJSON) == ""
		a.reasoning(e.Delta.Thinking)
		a.text(e.Delta.Text)
		s.block.Signature += e.Delta.Signature
		if c != nil {
			c.input = append(c.input, e.Delta.PartialJSON...)
		}
	case "content_block_stop":
		s.closeBlock(a, c)
	case "message_delta":
		u, was := e.Usage, a.usage
		a.usage = session.Usage{
			Input: cmp.Or(u.Input, was.Input), Output: cmp.Or(u.Output, was.Output),
			CacheRead: cmp.Or(u.CacheRead, was.CacheRead), CacheWrite: cmp.Or(u.CacheWrite, was.CacheWrite),
		}
		if reason := e.Delta.StopReason; reason != "" {
			a.stop = cmp.Or(anthropicStops[reason], session.StopDone)
		}
	case "message_stop":
		a.closed = true
	case "error":
		return brokeOff(data)
	}
	return nil
}

func (s *anthropicStream) closeBlock(a *answer, c *call) {
	if c != nil && len(c.input) == 0 {
		c.input = s.block.Input
	}
	if s.block.Signature != "" || s.block.Data != "" {
		a.seal(session.Seal{Provider: config.Anthropic, Signature: []byte(s.block.Signature), Encrypted: s.block.Data})
	}
	s.block, a.pondering = anthropicBlock{}, false
}

var anthropicStops = map[string]session.StopReason{
	"max_tokens":                    session.StopLength,
	"model_context_window_exceeded": session.StopLength,
	"refusal":                       session.StopRefusal,
}
