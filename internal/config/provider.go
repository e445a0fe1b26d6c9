package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/redact"
)

// These are the types of provider.
const (
	OpenAICompat = "openai-compat"
	OpenAI       = "openai"
	Anthropic    = "anthropic"
	Google       = "google"
	OpenRouter   = "openrouter"
	Vercel       = "vercel"
	Azure        = "azure"
	Bedrock      = "bedrock"
	Ollama       = "ollama"
	LlamaCpp     = "llamacpp"
	LMStudio     = "lmstudio"
)

// ChatGPT names the provider that uses a ChatGPT plan. It is no type that an entry can have, since only a log-in sets it up.
const ChatGPT = "chatgpt"

// These are the two APIs of OpenAI and of compatible servers.
const (
	ChatAPI      = "chat"
	ResponsesAPI = "responses"
)

var providerTypes = []string{OpenAICompat, OpenAI, Anthropic, Google, OpenRouter, Vercel, Azure, Bedrock, Ollama, LlamaCpp, LMStudio}

// Validate normalises the entry and checks it. An empty Type is left for the provider's name to decide.
func (p *Provider) Validate() error {
	p.APIKey, p.BaseURL = strings.TrimSpace(p.APIKey), strings.TrimSpace(p.BaseURL)
	redact.Key(p.APIKey)
	written := p.Type
	p.Type = keyword(p.Type)
	p.Type = cmp.Or(map[string]string{"openai-compatible": OpenAICompat, "gemini": Google, "llama.cpp": LlamaCpp}[p.Type], p.Type)
	if p.Type != "" && !slices.Contains(providerTypes, p.Type) {
		return fmt.Errorf("unknown type %q; use one of %s", written, strings.Join(providerTypes, ", "))
	}
	p.API = keyword(p.API)
	if p.API != "" && p.API != ChatAPI && p.API != ResponsesAPI {
		return fmt.Errorf("unknown api %q; use chat or responses", p.API)
	}
	return errors.Join(checkURL("baseUrl", p.BaseURL), checkHeaders(p.Headers))
}

// Disable marks the entry as unusable, so that an unset variable in it does not break the other providers.
func (p *Provider) Disable(err error) { p.Err = err }

// Validate refuses negative sizes.
func (m *Model) Validate() error {
	if m.ContextWindow < 0 || m.MaxTokens < 0 {
		return errors.New("contextWindow and maxTokens cannot be negative")
	}
	return nil
}

// Validate sorts the tiers, and refuses one that is incomplete.
func (p *Price) Validate() error {
	slices.SortStableFunc(p.Tiers, func(a, b PriceTier) int { return cmp.Compare(a.Above, b.Above) })
	if slices.ContainsFunc(p.Tiers, func(t PriceTier) bool { return t.Above <= 0 || t.Input <= 0 || t.Output <= 0 }) {
		return errors.New("each of the tiers needs above, input and output, such as {above: 200000, input: 4, output: 18}")
	}
	return nil
}

// keyword normalises a value from a fixed set, in which case and spaces do not matter.
func keyword(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }
