package redact

import (
	"strings"

	"github.com/belay/belay/internal/redact/keys"
)

// Key is [Secret] for a key that is belay's alone, which [Environ] also drops.
// Other secrets, such as a token that an MCP server gets, may be what a user's
// commands need too.
func Key(value string) {
	Secret(value)
	if value = strings.TrimSpace(value); len(value) >= shortest {
		keys.Add(value)
	}
}

// Environ returns the environment for a command: this process's, without keys.
func Environ() []string { return keys.Environ() }
