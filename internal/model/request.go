package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"charm.land/fantasy"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// call converts a request to fantasy's form. Its messages must come from [Model.shape].
func (m *Model) call(d dialect, req Request) fantasy.Call {
	var c fantasy.Call
	if parts := appendText(nil, req.System); parts != nil {
		c.Prompt = append(c.Prompt, fantasy.Message{Role: fantasy.MessageRoleSystem, Content: parts})
	}
	for _, message := range req.Messages {
		switch {
		case message.User != nil:
			c.Prompt = append(c.Prompt, fantasy.Message{Role: fantasy.MessageRoleUser, Content: userParts(message.User)})
		case message.Results != nil:
			c.Prompt = append(c.Prompt, fantasy.Message{Role: fantasy.MessageRoleTool, Content: resultParts(message.Results)})
		default:
			c.Prompt = append(c.Prompt, fantasy.Message{Role: fantasy.MessageRoleAssistant, Content: d.reply(m, req, message.Assistant)})
		}
	}
	for i, schema := range m.schemas.of(req.Tools, d.adapt) {
		c.Tools = append(c.Tools, fantasy.FunctionTool{Name: req.Tools[i].Name, Description: req.Tools[i].Description, InputSchema: schema})
	}
	if limit := m.replyLimit(d, req); limit > 0 { // some providers count it against the window before they start
		c.MaxOutputTokens = new(min(limit, max(m.Window()-req.Size, 1024)))
	}
	if d.options != nil {
		d.options(m, req, &c)
	}
	return c
}

// replyLimit returns the most tokens to ask for. Zero leaves that to the server.
func (m *Model) replyLimit(d dialect, req Request) int64 {
	most := cmp.Or(m.provider.Models[m.id].MaxTokens, m.facts.maxTokens)
	limit := m.provider.Models[m.id].MaxTokens
	switch effort := m.effort(req); {
	case req.keepsAlive && !m.hasThinkingBudget(req):
		limit = keepAliveTokens
	case req.MaxTokens > 0:
		limit = min(req.MaxTokens, cmp.Or(most, req.MaxTokens))
	case limit > 0 || !d.needsLimit:
	case effort == "xhigh" || effort == "max":
		limit = min(topEffortTokens, cmp.Or(most, topEffortTokens))
	default:
		limit = min(usualTokens, cmp.Or(most, usualTokens))
	}
	if req.has(noLimit) && !d.needsLimit {
		return 0
	}
	if req.has(shortReplies) {
		return min(limit, shortTokens)
	}
	return limit
}

// These are the output limits for a provider that needs one. fantasy's 4096 would truncate the writing of
// a file, but every model accepts it.
const (
	usualTokens     = 32000
	topEffortTokens = 64000
	shortTokens     = 4096
)

// effort returns the level to ask for, or "". A request with its own MaxTokens gets the lowest by default,
// since thinking would use those tokens up.
func (m *Model) effort(req Request) string {
	switch f := m.facts; {
	case req.effortRefused():
		return ""
	case slices.Contains(f.Efforts, req.Effort):
		return req.Effort
	case req.MaxTokens == 0:
		return f.effort
	case !f.reasons || len(f.Efforts) == 0 || f.budgeted && m.provider.Type != config.Google:
		return "" // such a model thinks only when asked to
	}
	for _, level := range []string{"none", "minimal", "low"} {
		if slices.Contains(m.facts.Efforts, level) {
			return level
		}
	}
	return m.facts.Efforts[0]
}

// budgets stand for the levels where a provider wants a number of tokens.
var budgets = map[string]int64{"low": 2048, "medium": 8192, "high": 24576}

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
			parts = append(parts, fantasy.FilePart{Data: p.Data, MediaType: mediaType(p)})
		} else {
			parts = appendText(parts, describe(p))
		}
	}
	if len(parts) == 0 && len(content) > 0 {
		return appendText(nil, "(empty message)")
	}
	return parts
}

// replyParts converts a reply's blocks in order. thought returns nil for a seal of another kind.
func replyParts(blocks []fold.Block, thought func(*session.Reasoning) fantasy.MessagePart) (parts []fantasy.MessagePart) {
	for _, b := range blocks {
		switch {
		case b.Call != nil:
			parts = append(parts, callPart(b.Call))
		case b.Reasoning == nil:
			parts = append(parts, fantasy.TextPart{Text: b.Text})
		case thought != nil:
			if part := thought(b.Reasoning); part != nil {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

func callPart(c *fold.Call) fantasy.MessagePart {
	return fantasy.ToolCallPart{ToolCallID: c.ID, ToolName: c.Name, Input: c.Input}
}

func resultParts(results []fold.Result) (parts []fantasy.MessagePart) {
	for _, r := range results {
		text := session.TextOf(r.Content)
		var output fantasy.ToolResultOutputContent = fantasy.ToolResultOutputContentText{Text: text}
		if r.IsError {
			output = fantasy.ToolResultOutputContentError{Error: errors.New(text)}
		}
		parts = append(parts, fantasy.ToolResultPart{ToolCallID: r.ID, Output: output})
	}
	return parts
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
