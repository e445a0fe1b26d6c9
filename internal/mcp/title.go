package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/redact"
)

// argumentSummary returns " (name=value, …)" for a call's title, or nothing.
func argumentSummary(input json.RawMessage) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(input, &arguments) // then the call fails, and says why
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value := string(arguments[name])
		_ = json.Unmarshal(arguments[name], &value) // a string goes without its quotes
		if redact.Sensitive(name) {
			value = "…"
		}
		pairs = append(pairs, name+"="+value)
	}
	if pairs == nil {
		return ""
	}
	// Redact before truncating: a secret that was cut in two would not be found.
	text := redact.String(strings.Join(pairs, ", "))
	return " (" + fold.Title(strings.ReplaceAll(text, "\n", " ")) + ")"
}
