// Package redact removes what must not be shown: secrets from errors, logs and what a model reads, and
// control sequences from text for a terminal.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/redact/keys"
)

const (
	mask = "[redacted]"
	// minSecretLength keeps a placeholder key such as "none" from masking plain words.
	minSecretLength = 8
)

var known struct {
	sync.RWMutex
	secrets []string // longest first, so that a secret inside another does not split it
}

// Secret registers values that [String] and [Mask] hide from now on, in the whole
// process. It ignores very short ones.
func Secret(values ...string) {
	known.Lock()
	defer known.Unlock()
	for _, value := range values {
		value = strings.TrimSpace(value)
		register(value)
		// A server that rejects "Bearer x" may quote just the x.
		if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains(schemes, strings.ToLower(scheme)) {
			register(strings.TrimSpace(token))
		}
	}
	slices.SortStableFunc(known.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

var schemes = []string{"bearer", "basic", "token"}

func register(value string) {
	if len(value) >= minSecretLength && !slices.Contains(known.secrets, value) {
		known.secrets = append(known.secrets, value)
		learnRegistered(value)
	}
}

var bearer = regexp.MustCompile(`[Bb]earer +[\w.~+/=-]{16,}`)

// Known returns s without the registered secrets.
func Known(s string) string {
	known.RLock()
	defer known.RUnlock()
	for _, secret := range known.secrets {
		s = strings.ReplaceAll(s, secret, mask)
	}
	return s
}

// String is [Known], and also masks what looks like a bearer token.
func String(s string) string {
	s = Known(s)
	if strings.Contains(s, "earer ") {
		s = bearer.ReplaceAllLiteralString(s, "Bearer "+mask)
	}
	return s
}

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
