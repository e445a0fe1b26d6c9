// Package keys keeps belay's own API keys out of the programs that it starts.
//
// It is not part of package redact, because package runner needs it and redact imports
// net/url. With that import, a runner's init would come after that of the JSON Schema
// library, and each runner would take about twice as long to start.
package keys

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// providerKeys are the variables that hold a model provider's key, whether or not belay uses it.
var providerKeys = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY",
	"OPENROUTER_API_KEY", "AI_GATEWAY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
}

var added sync.Map // the values, as its keys

// Add makes [Environ] drop each variable with this value.
func Add(value string) { added.Store(value, true) }

// Environ returns this process's environment, without keys.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		_, isKey := added.Load(strings.TrimSpace(value))
		return isKey || slices.Contains(providerKeys, strings.ToUpper(name))
	})
}
