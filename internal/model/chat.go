package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

const done = "[DONE]"

type chatChunk struct {
	Choices []struct {
		Delta        chatDelta
		FinishReason string `json:"finish_reason"`
	}
	Usage *struct {
		Input   int64           `json:"prompt_tokens"`
		Output  int64           `json:"completion_tokens"`
		Total   int64           `json:"total_tokens"`
		Details cachedUsage     `json:"prompt_tokens_details"`
		Cost    json.RawMessage // a number from gateways, and an object from some others
	}
	Error json.RawMessage
}

type chatDelta struct {
	Content            chatContent
	Refusal, Reasoning string
	ReasoningContent   string            `json:"reasoning_content"`
	ToolCalls          []chatFragment    `json:"tool_calls"`
	Details            []reasoningDetail `json:"reasoning_details"`
}

func (d *chatDelta) empty() bool {
	return cmp.Or(d.Refusal, d.Reasoning, d.ReasoningContent) == "" && len(d.Content) == 0 && len(d.Details) == 0 &&
		!slices.ContainsFunc(d.ToolCalls, func(f chatFragment) bool { return f.Function.Name != "" || f.input() != "" })
}

// chatContent is a string, or Mistral's list of chunks. It holds no empty piece.
type chatContent []chatPiece

type chatPiece struct {
	text     string
	thinking bool
}

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		var text string
		err := json.Unmarshal(data, &text)
		c.add(text, false)
		return err
	}
	var chunks []struct {
		Text     string
		Thinking json.RawMessage // a list of texts, or a string
	}
	err := json.Unmarshal(data, &chunks)
	for _, chunk := range chunks {
		thoughts := make([]struct{ Text string }, 1)
		if json.Unmarshal(chunk.Thinking, &thoughts[0].Text) != nil {
			_ = json.Unmarshal(chunk.Thinking, &thoughts) // else there are none
		}
		for _, thought := range thoughts {
			c.add(thought.Text, true)
		}
		c.add(chunk.Text, false)
	}
	return err
}

func (c *chatContent) add(text string, thinking bool) {
	if text != "" {
		*c = append(*c, chatPiece{text, thinking})
	}
}

type cachedUsage struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

// usage subtracts the cached tokens from an input count that includes them.
func (c cachedUsage) usage(input, output int64) session.Usage {
	return session.Usage{Input: max(input-c.Cached-c.Written, 0), Output: output, CacheRead: c.Cached, CacheWrite: c.Written}
}

type chatFragment struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage // a string, or from some servers the object itself
	}
	Extra callExtra `json:"extra_content"`
}

type chatStream struct {
	// unsealed is the kind of seal that the current thought gets at its end.
	unsealed string
	// renamed is set when a fragment has repeated the current call's tool name.
	renamed bool
	gateway bool
	details details
}

func (s *chatStream) decode(a *answer, data []byte) error {
	if string(data) == done {
		a.closed = true
		a.sealCalls()
		if a.last(func(c *call) bool { return !json.Valid(c.input) }) == nil {
			a.stop = cmp.Or(a.stop, session.StopDone)
		}
		return nil
	}
	var chunk chatChunk
	if err := unmarshal(data, &chunk); err != nil {
		return err
	}
	if present(chunk.Error) {
		return streamError(chunk.Error)
	}
	if u := chunk.Usage; u != nil {
		a.usage = u.Details.usage(u.Input, max(u.Output, u.Total-u.Input)) // xAI counts reasoning only in the total
		_ = json.Unmarshal(u.Cost, &a.cost)
	}
	a.emptyDelta = len(chunk.Choices) == 0
	if a.emptyDelta {
		return nil
	}
	delta := &chunk.Choices[0].Delta
	a.emptyDelta = delta.empty() && chunk.Choices[0].FinishReason == ""
	a.reasoning(cmp.Or(delta.ReasoningContent, delta.Reasoning))
	if delta.ReasoningContent != "" {
		s.unsealed = inReasoningContent
	} else if delta.Reasoning != "" && !s.gateway {
		s.unsealed = inReasoning
	}
	if s.unsealed != "" && (len(delta.Content) > 0 || len(delta.ToolCalls) > 0) {
		a.seal(session.Seal{Provider: s.unsealed})
		s.unsealed = ""
	}
	for _, piece := range delta.Content {
		if piece.thinking {
			a.reasoning(piece.text)
		} else {
			a.text(piece.text)
		}
	}
	a.text(delta.Refusal)
	a.refused = a.refused || delta.Refusal != ""
	for _, f := range delta.ToolCalls {
		s.assemble(a, f)
	}
	if s.gateway {
		for _, piece := range delta.Details {
			s.details.add(piece)
		}
		if chunk.Choices[0].FinishReason != "" {
			s.details.seal(a)
		}
	}
	if chunk.Choices[0].FinishReason != "" {
		a.sealCalls()
	}
	return chatFinish(a, chunk.Choices[0].FinishReason)
}

func chatFinish(a *answer, reason string) error {
	switch reason {
	case "":
	case "length", "model_length":
		a.stop = session.StopLength
	case "model_context_window_exceeded": // Z.ai's
		if a.written == 0 {
			return streamError([]byte(reason))
		}
		a.stop = session.StopLength
	case "content_filter":
		a.stop = session.StopRefusal
	case "error", "abort", "insufficient_system_resource":
		return streamError([]byte(reason))
	default:
		a.stop = cmp.Or(a.stop, session.StopDone)
	}
	return nil
}

// assemble adds a fragment to its call. Servers leave out or repeat ids,
// indexes and names, so none of them alone tells where a call begins.
func (s *chatStream) assemble(a *answer, f chatFragment) {
	name, input, c := f.Function.Name, f.input(), f.continues(a)
	switch {
	case c == nil && name == "" && f.ID == "" && input == "":
		return
	case c == nil, name != "" && c.name != "" && (name != c.name || f.ID != "" && c.id != "" && f.ID != c.id):
		c = a.begin(call{})
	case (name != "" || s.renamed) && strings.HasPrefix(input, "{") && bytes.HasSuffix(c.input, []byte("}")) && json.Valid(c.input):
		c = a.begin(call{name: c.name, id: c.id})
	}
	s.renamed = input == "" && (name != "" || s.renamed)
	if f.Index != nil {
		c.index = *f.Index
	}
	c.id, c.name, c.input = cmp.Or(c.id, f.ID), cmp.Or(c.name, name), append(c.input, input...)
	a.countCall(len(name) + len(input))
	c.signature = cmp.Or(f.Extra.Google.Signature, c.signature)
}

func (f chatFragment) input() (text string) {
	if json.Unmarshal(plaintext.EscapeSurrogates(f.Function.Arguments), &text) != nil {
		return string(f.Function.Arguments)
	}
	return text
}

// continues returns the call that the fragment seems to belong to, or nil.
func (f chatFragment) continues(a *answer) *call {
	atIndex := func(c *call) bool { return f.Index == nil || c.index == *f.Index }
	return cmp.Or(
		a.last(func(c *call) bool { return f.ID != "" && c.id == f.ID && atIndex(c) }),
		a.last(atIndex),
		a.last(func(*call) bool { return f.ID == "" && f.Function.Name == "" }),
	)
}
