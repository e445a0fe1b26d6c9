package model

import (
	"maps"
	"net/http"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// anthropicDialect leaves the reading of its stream to fantasy.
var anthropicDialect = dialect{
	provider: func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		return anthropic.New(anthropic.WithBaseURL(baseURL), anthropic.WithAPIKey(sdkKey), anthropic.WithHTTPClient(client))
	},
	keyHeader: "X-Api-Key",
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
	options.ExtraBody = map[string]any{}
	switch budget := min(budgets[effort], *call.MaxOutputTokens-1024); {
	case m.facts.budgeted && budget >= 1024:
		options.Thinking = &anthropic.ThinkingProviderOption{BudgetTokens: budget}
	case m.facts.budgeted:
	case effort != "":
		options.Effort, options.ThinkingDisplay = new(anthropic.Effort(effort)), new(anthropic.ThinkingDisplaySummarized)
	case m.facts.reasons && !req.effortRefused() && strings.Contains(m.id, "claude"):
		// This model thinks by default, but shows its thinking only on request.
		options.ExtraBody["thinking"] = map[string]string{"type": "adaptive", "display": "summarized"}
	}
	call.ProviderOptions = fantasy.ProviderOptions{anthropic.Name: &options}
	if len(call.Tools) == 0 { // a request without tools has no follow-up, so caching would not pay
		return
	}
	if m.asksForEagerInput(req) {
		options.ExtraBody["tools"], call.Tools = eagerTools(call.Tools), nil
	}
	mark := fantasy.ProviderOptions{anthropic.Name: &anthropic.ProviderCacheControlOptions{CacheControl: anthropic.CacheControl{Type: "ephemeral"}}}
	call.Prompt[0].ProviderOptions = mark
	for _, i := range cacheMarks(req, call.Prompt, func(m fantasy.Message) bool { return m.Role == fantasy.MessageRoleAssistant }) {
		call.Prompt[i].ProviderOptions = mark
	}
}

// asksForEagerInput reports whether Claude is asked to stream a call's arguments as it writes them. Otherwise
// it holds each back until it is whole, which takes minutes for a long file.
func (m *Model) asksForEagerInput(req Request) bool {
	isAnthropicAPI := m.provider.Type == config.Anthropic || m.provider.Type == config.Bedrock
	return isAnthropicAPI && m.name().family == claude && len(req.Tools) > 0 && !req.has(noEagerInput)
}

// An eagerTool is a tool as fantasy writes it, with a field that fantasy has no way to send.
type eagerTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Schema      map[string]any `json:"input_schema"`
	Eager       bool           `json:"eager_input_streaming"`
}

func eagerTools(tools []fantasy.Tool) (eager []eagerTool) {
	for _, t := range tools {
		function, _ := t.(fantasy.FunctionTool) // belay has no other kind
		schema := maps.Clone(function.InputSchema)
		maps.DeleteFunc(schema, func(key string, _ any) bool { return key != "type" && key != "properties" && key != "required" })
		eager = append(eager, eagerTool{function.Name, function.Description, schema, true})
	}
	return eager
}
