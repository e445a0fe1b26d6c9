package redact

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/plaintext"
)

// A secret is one line of text that [Mask] hides.
type secret struct {
	value string
	// name is that of its variable, if it has one.
	name  string
	reach reach
}

func (s secret) mask() string { return maskFor(cmp.Or(s.name, "key"), s.value) }

// learned holds the secrets of the whole process. None is ever forgotten, since a
// replaced key may still be valid.
var learned struct {
	sync.RWMutex
	secrets []secret // only appended to
}

func learnedSecrets() []secret {
	learned.RLock()
	defer learned.RUnlock()
	return learned.secrets
}

// LearnEnviron has [Mask] hide the secrets among these NAME=value pairs.
func LearnEnviron(environ []string) {
	for _, pair := range slices.Sorted(slices.Values(environ)) {
		name, value, _ := strings.Cut(pair, "=")
		learnVariable(name, value, reachOfVariable)
	}
}

func learnVariable(name, value string, reachOf func(name, value string) reach) {
	value = strings.TrimSpace(value)
	if isShortPassword(name, value) {
		remember(name, value, besideName)
	}
	if len(value) < minSecretLength {
		return
	}
	parts := secretsWithin(value)
	if isSecret(name, value) {
		// Of a whole JSON document, only the secrets count, if they can be told.
		if !strings.HasPrefix(value, "{") || parts == nil {
			learnLines(name, value, reachOf)
		}
		if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains(schemes, strings.ToLower(scheme)) {
			parts = append(parts, token)
		}
	}
	for _, part := range parts {
		learnLines(name, part, reachOf)
		if plain, err := url.PathUnescape(part); err == nil {
			learnLines(name, plain, reachOf)
		}
	}
}

var (
	namesPassword = plaintext.LazyRegexp(`(^|_)(password|passwd|passphrase|pass|pw|secret)$|_pwd$`)
	namesPIN      = plaintext.LazyRegexp(`(^|_)pin$`)
	pinForm       = plaintext.LazyRegexp(`^\d{4,12}$`)
)

// isShortPassword reports whether a value is too short to be masked wherever it stands, and yet a password by its name.
func isShortPassword(name, value string) bool {
	const shortest, longest = 4, 12
	if len(value) < shortest || len(value) > longest || isSwitch(value) || isPath(value) || isPlaceholder(value) {
		return false
	}
	name = snakeCase(name)
	return len(value) < minSecretLength && namesPassword().MatchString(name) || namesPIN().MatchString(name) && pinForm().MatchString(value)
}

// learnLines learns each line by itself, since read and grep put numbers between them.
func learnLines(name, value string, reachOf func(name, value string) reach) {
	if strings.Contains(value, "-----BEGIN") {
		value = strings.NewReplacer(`\\n`, "\n", `\n`, "\n", `\r`, "").Replace(value)
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); !pemFrame().MatchString(line) {
			learn(name, line, reachOf(name, line))
		}
	}
}

var pemFrame = plaintext.LazyRegexp(`^-----[A-Z0-9 ]+-----$`)

func learn(name, value string, reach reach) {
	if len(value) >= minSecretLength && !isPlaceholder(value) && !HasMask(value) {
		remember(name, value, reach)
	}
}

// remember also adds the forms that the value has in an address and in JSON.
func remember(name, value string, reach reach) {
	quoted, _ := json.Marshal(value) // a string cannot fail
	forms := []string{value, url.QueryEscape(value), string(quoted[1 : len(quoted)-1]), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)}

	learned.Lock()
	defer learned.Unlock()
	for _, form := range forms {
		if !slices.ContainsFunc(learned.secrets, func(s secret) bool {
			return s.value == form && (s.name == name || !s.reach.needsName() && (s.name != "" || name == ""))
		}) {
			learned.secrets = append(learned.secrets, secret{value: form, name: name, reach: reach})
		}
	}
}

// learnRegistered is for what [Secret] gets. That is generous, since a log loses nothing by a mask too many.
func learnRegistered(value string) {
	if !isPath(value) && !isAddress(value) && !reachOf(value).needsName() {
		learnLines("", value, func(_, line string) reach { return reachOf(line) })
	}
}

var (
	// placeholder matches what examples and defaults have in the place of a secret.
	placeholder = plaintext.LazyRegexp(`^[A-Z]+(_[A-Z]+)+$|(?i:^(my|your|the|db|test|some)?[_-]?(pass(wd|word)?|pwd?|secret|token|(api[_-]?)?key)$|` +
		`^(postgres(ql)?|mysql|mariadb|mongo(db)?|redis|rabbitmq|minioadmin|root|admin|guest|user(name)?|test(ing)?|example|bar|` +
		`default|development|localhost|undefined|disabled|required|redacted|not[_-]?(set|needed)|x-oauth-basic|12345678?9?0?)$|` +
		`^your[_ -][a-z_ -]+$|^[a-z_ -]+[_ -]here$|^(change|replace)[_ -]?(me|this|it)[a-z_ -]*$|^placeholder$|^<.*>$|^([a-z]+[_-])*(x+|\*+|\.+)$)`)
)

func isPlaceholder(value string) bool { return placeholder().MatchString(value) }
