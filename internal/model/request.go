package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"charm.land/fantasy"

	"github.com/belay/belay/internal/block"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/session"
)

// call converts each message without regard to those after it, so that a
// request extends the one before and the provider's cache hits.
func (m *Model) call(req Request) fantasy.Call {
	var c fantasy.Call
	add := func(role fantasy.MessageRole, parts []fantasy.MessagePart) {
		if len(parts) > 0 {
			c.Prompt = append(c.Prompt, fantasy.Message{Role: role, Content: parts})
		}
	}
	add(fantasy.MessageRoleSystem, appendText(nil, req.System))
	for _, message := range req.Messages {
		add(fantasy.MessageRoleUser, userParts(m.visible(message.User)))
		add(fantasy.MessageRoleAssistant, m.assistantParts(message.Assistant))
		// Images follow all the results: nothing may part a result from its call.
		results, images := m.resultParts(message.Results)
		add(fantasy.MessageRoleTool, results)
		add(fantasy.MessageRoleUser, images)
	}
	for i, schema := range m.schemas.of(req.Tools, m.dialect.adapt) {
		c.Tools = append(c.Tools, fantasy.FunctionTool{Name: req.Tools[i].Name, Description: req.Tools[i].Description, InputSchema: schema})
	}
	limit := cmp.Or(req.MaxTokens, m.provider.Models[m.id].MaxTokens)
	if m.dialect.maxTokens > 0 {
		limit = cmp.Or(limit, m.facts.maxTokens, m.dialect.maxTokens)
	}
	if limit > 0 { // some providers count it against the window before they start
		c.MaxOutputTokens = new(min(limit, max(m.Window()-req.Size, 1024)))
	}
	if m.dialect.options != nil {
		m.dialect.options(m, m.effort(req), &c)
	}
	return c
}

// effort returns the level to ask for, or nothing. A request with a bound of
// its own gets none unasked, since thinking would use the bound up.
func (m *Model) effort(req Request) string {
	if slices.Contains(m.facts.Efforts, req.Effort) {
		return req.Effort
	}
	if req.MaxTokens > 0 {
		return ""
	}
	return m.facts.effort
}

// budgets stand for the levels where a provider wants a number of tokens.
var budgets = map[string]int64{"low": 2048, "medium": 8192, "high": 24576}

// visible puts a note in the place of each image, for a model that cannot see.
func (m *Model) visible(content []session.Part) []session.Part {
	if !m.blind.Load() || !slices.ContainsFunc(content, isImage) {
		return content
	}
	content = slices.Clone(content)
	for i, p := range content {
		if isImage(p) {
			content[i] = session.Part{Type: session.TextPart, Text: "(an image is left out, since this model cannot see it)"}
		}
	}
	return content
}

func hasImage(m fold.Message) bool {
	return slices.ContainsFunc(m.User, isImage) || slices.ContainsFunc(m.Results, func(r fold.Result) bool { return slices.ContainsFunc(r.Content, isImage) })
}

// appendText leaves out blank text, which providers refuse.
func appendText(parts []fantasy.MessagePart, text string) []fantasy.MessagePart {
	if strings.TrimSpace(text) == "" {
		return parts
	}
	return append(parts, fantasy.TextPart{Text: text})
}

func userParts(content []session.Part) (parts []fantasy.MessagePart) {
	for _, p := range content {
		if isImage(p) {
			parts = append(parts, imagePart(p))
		} else {
			parts = appendText(parts, describe(p))
		}
	}
	if len(parts) == 0 && len(content) > 0 {
		return appendText(nil, "(empty message)")
	}
	return parts
}

// assistantParts gives thoughts, one text, then calls: the chat dialect would
// keep only the last of several texts.
func (m *Model) assistantParts(blocks []fold.Block) []fantasy.MessagePart {
	var thoughts, callSeals, calls []fantasy.MessagePart
	var text strings.Builder
	for _, b := range blocks {
		text.WriteString(b.Text)
		if c := b.Call; c != nil {
			calls = append(calls, fantasy.ToolCallPart{ToolCallID: c.ID, ToolName: c.Name, Input: c.Input})
		}
		r := b.Reasoning
		if r == nil || r.Seal == nil || r.Seal.Provider != m.dialect.seals || m.dialect.unseal == nil {
			continue
		}
		thought := fantasy.ReasoningPart{Text: r.Text, ProviderOptions: m.dialect.unseal(r.Seal)}
		if r.Seal.ID != callSeal {
			thoughts = append(thoughts, thought)
		} else if callSeals == nil {
			callSeals = append(callSeals, thought)
		}
	}
	if m.dialect.seals == config.Google && callSeals == nil && calls != nil && !strings.Contains(m.id, "gemini-2") {
		// Later Geminis refuse an unsigned call, such as another model's, without this word.
		callSeals = append(callSeals, fantasy.ReasoningPart{ProviderOptions: m.dialect.unseal(&session.Seal{Signature: []byte("skip_thought_signature_validator")})})
	}
	return slices.Concat(appendText(thoughts, text.String()), callSeals, calls)
}

func (m *Model) resultParts(results []fold.Result) (parts, images []fantasy.MessagePart) {
	for _, r := range results {
		var lines []string
		for _, p := range m.visible(r.Content) {
			if !isImage(p) {
				lines = append(lines, describe(p))
				continue
			}
			lines = append(lines, "(an image follows the results)")
			images = append(appendText(images, "Image from the tool call "+r.ID+":"), imagePart(p))
		}
		text := strings.Join(lines, "\n")
		if strings.TrimSpace(text) == "" {
			text = "(no output)"
		}
		var output fantasy.ToolResultOutputContent = fantasy.ToolResultOutputContentText{Text: text}
		if r.IsError {
			output = fantasy.ToolResultOutputContentError{Error: errors.New(text)}
		}
		parts = append(parts, fantasy.ToolResultPart{ToolCallID: r.ID, Output: output})
	}
	return parts, images
}

// isImage admits only the usual formats. One that a provider refuses would
// stay in the history and fail every later request.
func isImage(p session.Part) bool {
	return len(p.Data) > 0 && block.ModelsSee(imagePart(p).MediaType)
}

// imagePart goes by the bytes, as providers do: a declared type may be wrong.
func imagePart(p session.Part) fantasy.FilePart {
	return fantasy.FilePart{Data: p.Data, MediaType: http.DetectContentType(p.Data)}
}

func describe(p session.Part) string {
	switch {
	case p.Type == session.TextPart:
		return p.Text
	case p.Type == session.LinkPart:
		return fmt.Sprintf("<link uri=%q name=%q/>", p.URI, p.Name)
	case p.Type == session.ResourcePart && len(p.Data) == 0:
		return fmt.Sprintf("<resource uri=%q>\n%s\n</resource>", p.URI, p.Text)
	}
	return fmt.Sprintf("<%s uri=%q type=%q>(%d bytes that cannot be shown)</%[1]s>", p.Type, p.URI, p.MIME, len(p.Data))
}
