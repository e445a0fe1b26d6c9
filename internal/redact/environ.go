package redact

import (
	"os"
	"slices"
	"strings"
)

// providerKeys hold a model provider's key, whether or not belay uses it.
var providerKeys = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY",
	"OPENROUTER_API_KEY", "AI_GATEWAY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
}

var keys []string // guarded by known

// Key is [Secret] for a key that is belay's alone, which [Environ] also drops.
// Other secrets, such as a token that an MCP server gets, may be what a user's
// commands need too.
func Key(value string) {
	Secret(value)
	known.Lock()
	defer known.Unlock()
	if value = strings.TrimSpace(value); len(value) >= shortest && !slices.Contains(keys, value) {
		keys = append(keys, value)
	}
}

// Environ returns the environment for a command: this process's, without keys.
func Environ() []string {
	known.RLock()
	defer known.RUnlock()
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return slices.Contains(providerKeys, strings.ToUpper(name)) || slices.Contains(keys, strings.TrimSpace(value))
	})
}
