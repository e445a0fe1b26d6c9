package redact

import (
	"net/url"
	"regexp"
	"strings"
)

// Short words must stand alone: PATH, KEYBOARD and GIT_AUTHOR_NAME are harmless.
var sensitive = regexp.MustCompile(`(?i)secret|passw(or)?d|passphrase|credential|authorization|cookie|` +
	`(token|(api|access|private)key)([^a-z]|$)|(^|[^a-z])(key|pass|pat|auth|jwt|dsn)$|(api|access|private)[_-]key`)

// Sensitive reports whether an environment variable or a header of this name
// looks as if it holds a secret.
func Sensitive(name string) bool { return sensitive.MatchString(name) }

// Values registers those values of an environment or of headers whose names are
// [Sensitive], and the secrets in those that are addresses.
func Values(sets ...map[string]string) {
	for _, set := range sets {
		for name, value := range set {
			if Sensitive(name) {
				Secret(value)
			} else if strings.Contains(value, "://") {
				URL(value)
			}
		}
	}
}

// Arguments is [Values] for a command's flags, as in --token=X or --token X.
func Arguments(argv []string) {
	for i, word := range argv {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case joined && !strings.Contains(name, "://"):
		case strings.HasPrefix(word, "-") && i+1 < len(argv) && !strings.HasPrefix(argv[i+1], "-"):
			value = argv[i+1]
		default:
			name, value = "", word
		}
		Values(map[string]string{name: value})
	}
}

// URL registers an address's password, the parts of its path that look like
// tokens, and those of its parameters that do or whose names are [Sensitive].
func URL(address string) { Secret(secretsOf(address)...) }

// Address masks what [URL] would register, without registering it. It is for an untrusted address.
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
	for part := range strings.SplitSeq(u.EscapedPath(), "/") {
		if looksRandom(part) {
			secrets = append(secrets, part)
		}
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); Sensitive(name) || name == "sig" || name == "code" || looksRandom(value) {
			plain, _ := url.QueryUnescape(value) // an error may quote either form
			secrets = append(secrets, value, plain)
		}
	}
	return secrets
}

var longRun = regexp.MustCompile(`[A-Za-z0-9]{24,}`)

// looksRandom is false for names made of words, such as my-server-v2.
func looksRandom(text string) bool {
	return strings.ContainsAny(longRun.FindString(text), "0123456789")
}
