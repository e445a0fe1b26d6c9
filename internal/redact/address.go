package redact

import (
	"net/url"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// A span is the bytes of a text from start up to end.
type span struct{ start, end int }

// A login is the part of an address before its host, if that holds a secret.
type login struct {
	span        // with the @
	secret span // the password, or a token in place of the user
}

// maxLogin bounds the search for a login's end. Some registries' tokens have 2,000 characters.
const maxLogin = 4 << 10

// loginsIn finds the logins of all addresses in text. It is fast on a large text.
func loginsIn(text string) []login {
	var found []login
	for from := 0; ; {
		i := strings.Index(text[from:], "://")
		if i < 0 {
			return found
		}
		from += i + len("://")
		authority := text[from:min(len(text), from+maxLogin)]
		if end := strings.IndexAny(authority, "/?\"'`<>\\ \t\r\n"); end >= 0 {
			authority = authority[:end]
		}
		at := strings.LastIndexByte(authority, '@')
		if at < 0 {
			continue
		}
		whole := span{from, from + at + 1}
		user, password := cutLogin(authority[:at])
		switch {
		case isToken(user) && !isToken(password):
			found = append(found, login{whole, span{from, from + len(user)}})
		case password != "" && !isReference(password) && !portInList().MatchString(password):
			found = append(found, login{whole, span{from + len(user) + 1, from + at}})
		}
	}
}

// portInList matches what follows the colon in http://host:80,me@example.com.
var portInList = plaintext.LazyRegexp(`^\d+[,|;]`)

// cutLogin does not take the colon within a mask for the one before the password.
func cutLogin(text string) (user, password string) {
	skip := 0
	if strings.HasPrefix(text, maskStart) {
		skip = len(maskStart)
	}
	user, password, _ = strings.Cut(text[skip:], ":")
	return text[:skip] + user, password
}

// isToken reports whether an address's user is a token.
func isToken(user string) bool {
	return len(user) >= 16 && !isReference(user) && (knownToken().MatchString(user) || looksRandom(user) || isRandom(user))
}

var reference = plaintext.LazyRegexp(`^(\$[A-Za-z_]+[A-Z_0-9]*|%[sv]|%\w+%|%\(\w+\)s|\*+|\.+)$|\$[{(]|^#?\{.*\}$|^\[.*\]$`)

// isReference reports whether a value only stands for a secret, as ${PASSWORD} does.
func isReference(value string) bool { return reference().MatchString(value) }

var webhook = plaintext.LazyRegexp(`(?i)^https?://[^/]*hook|/(web)?hooks?/|/bot\d+:`)

// tokensIn returns the tokens in an address's path and parameters.
func tokensIn(address string) []string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return nil
	}
	var found []string
	parts := strings.Split(u.EscapedPath(), "/")
	for i, part := range parts {
		endsWebhook := i == len(parts)-1 && len(part) >= 16 && part != strings.ToLower(part) || uuidForm().MatchString(part)
		if isRandom(strings.ReplaceAll(part, ":", "")) || webhook().MatchString(address) && (endsWebhook || looksRandom(part)) {
			found = append(found, part)
		}
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); !isReference(value) && (isSecret(name, value) || name == "sig" && value != "") {
			found = append(found, value)
		}
	}
	return found
}
