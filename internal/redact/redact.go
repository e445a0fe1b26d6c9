// Package redact owns what must not be shown: secrets in errors and logs, and
// control sequences in text that is bound for a terminal.
package redact

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	mask = "[redacted]"
	// shortest keeps a placeholder key such as "none" from masking plain words.
	shortest = 8
)

var known struct {
	sync.RWMutex
	secrets []string // longest first, so that a secret inside another does not split it
}

// Secret registers values that [String] hides from now on, in the whole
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
	if len(value) >= shortest && !slices.Contains(known.secrets, value) {
		known.secrets = append(known.secrets, value)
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
	if s = Known(s); strings.Contains(s, "earer ") {
		s = bearer.ReplaceAllLiteralString(s, "Bearer "+mask)
	}
	return s
}

// Short words must stand alone: PATH, KEYBOARD and GIT_AUTHOR_NAME are harmless.
var sensitive = regexp.MustCompile(`(?i)secret|passw(or)?d|passphrase|credential|authorization|cookie|` +
	`(token|(api|access|private)key)([^a-z]|$)|(^|[^a-z])(key|pass|pat|auth|jwt|dsn)$|(api|access|private)[_-]key`)

// Sensitive reports whether an environment variable or a header of this name
// looks as if it holds a secret.
func Sensitive(name string) bool { return sensitive.MatchString(name) }

// Values registers those values of an environment or of headers whose names are [Sensitive].
func Values(sets ...map[string]string) {
	for _, set := range sets {
		for name, value := range set {
			if Sensitive(name) {
				Secret(value)
			}
		}
	}
}

// URL registers an address's password, and those of its parameters whose names are [Sensitive].
func URL(address string) { Secret(secretsOf(address)...) }

// Address hides what [URL] would register. It is for an address that anyone may have written.
func Address(address string) string {
	for _, secret := range secretsOf(address) {
		if secret != "" {
			address = strings.ReplaceAll(address, secret, mask)
		}
	}
	return address
}

func secretsOf(address string) []string {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	password, _ := u.User.Password()
	_, escaped, _ := strings.Cut(u.User.String(), ":")
	secrets := []string{escaped, password}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); Sensitive(name) {
			plain, _ := url.QueryUnescape(value) // an error may quote either form
			secrets = append(secrets, value, plain)
		}
	}
	return secrets
}
