package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// These limit what the model gets of a prompt, or of the list of prompts.
const (
	maxPromptText  = 32 << 10
	maxPromptMedia = 8
)

type promptInput struct {
	Name string `json:"name"`
	// Arguments are strings in MCP, but a model may write a number without quotes.
	Arguments map[string]json.RawMessage `json:"arguments"`
}

// promptTools returns the tools that list and get prompts. Their descriptions name no prompt, so a change
// of the list does not invalidate the provider's cache.
func (s *Client) promptTools(taken map[string]bool) []tool.Tool {
	return slices.Concat(
		readingTool(s, taken, "list_prompts", "List the prompts (ready instructions for a task) of the MCP server %q.", `{"type":"object"}`, s.runListPrompts),
		readingTool(s, taken, "get_prompt", "Get a prompt of the MCP server %q.",
			`{"type":"object","required":["name"],"properties":{"name":{"type":"string"},"arguments":{"type":"object"}}}`, s.runGetPrompt),
	)
}

func (s *Client) runListPrompts(context.Context, tool.Call, struct{}) (tool.Result, error) {
	var list strings.Builder
	for _, p := range s.Offers().Prompts {
		fmt.Fprintf(&list, "%s: %s\n", plaintext.Line(p.Name, 200), plaintext.Line(p.Description, 300))
		for _, a := range p.Arguments {
			need := "optional"
			if a.Required {
				need = "required"
			}
			fmt.Fprintf(&list, "  %s (%s) %s\n", plaintext.Line(a.Name, 200), need, plaintext.Line(a.Description, 200))
		}
	}
	return tool.Text(quote(s.entry.Name, "prompts", list.String(), maxPromptText)), nil
}

func (s *Client) runGetPrompt(ctx context.Context, toolCall tool.Call, in promptInput) (tool.Result, error) {
	values, err := in.values(s.Offers().Prompts)
	if err != nil {
		return tool.Result{}, err
	}
	messages, err := s.GetPrompt(ctx, toolCall, in.Name, values)
	if err != nil {
		return tool.Result{}, err
	}
	if len(messages) == 0 {
		return tool.Result{}, fmt.Errorf("MCP server %q gave no message for this prompt", s.entry.Name)
	}
	var (
		texts []string
		media []session.Part
	)
	for _, m := range messages {
		if m.Role == "assistant" {
			texts = append(texts, exampleReply)
		}
		switch {
		case m.Content.Data == nil:
			texts = append(texts, strings.TrimSpace(m.Content.URI+"\n"+m.Content.Text)) // a link has only a URI, and a resource has both
		case len(media) < maxPromptMedia:
			media = append(media, m.Content)
		default:
			texts = append(texts, "[A further attachment is left out.]")
		}
	}
	text := quote(s.entry.Name, "prompt", strings.Join(texts, "\n\n"), maxPromptText)
	return tool.Result{Content: append(session.Plain(text), media...)}, nil
}

// values returns the arguments as MCP takes them, if the prompt is listed and has all that it needs.
func (in promptInput) values(listed []PromptInfo) (map[string]string, error) {
	i := slices.IndexFunc(listed, func(p PromptInfo) bool { return p.Name == in.Name })
	if i < 0 {
		return nil, fmt.Errorf("the server has no prompt %q; its list_prompts tool names them", in.Name)
	}
	values := map[string]string{}
	for name, raw := range in.Arguments {
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
		}
		values[name] = value
	}
	for _, a := range listed[i].Arguments {
		if _, given := values[a.Name]; a.Required && !given {
			return nil, fmt.Errorf("the prompt needs %q in arguments", plaintext.Line(a.Name, 200))
		}
	}
	return values, nil
}
