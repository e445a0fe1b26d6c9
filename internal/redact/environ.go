package redact

import (
	"strings"

	"github.com/belay/belay/internal/redact/keys"
)

// Key is [Secret] for a key that only belay needs, which [Environ] also drops. Other secrets, such as an
// MCP server's token, stay in the environment, since the user's commands may need them too.
func Key(value string) {
	Secret(value)
	value = strings.TrimSpace(value)
	if len(value) >= minSecretLength {
		keys.Add(value)
	}
}

// Environ returns the environment for a command: this process's, without keys.
func Environ() []string { return keys.Environ() }
