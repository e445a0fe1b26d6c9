package redact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/plaintext"
)

// A secret is one line of text that [Mask] hides.
type secret struct {
	value, mask string
	// name is that of its variable, if it has one.
	name  string
	reach reach
}

// A reach says where a value counts as the secret. The weaker a password, the likelier
// that the same text elsewhere means something else.
type reach int

const (
	anywhere   reach = iota
	asWord           // not as a part of a longer word
	besideName       // only as in NAME=value, or alone on a line
)

// learned holds the secrets of the whole process. None is ever forgotten, since a
// replaced key may still be valid.
var learned struct {
	sync.RWMutex
	secrets []secret       // only appended to
	named   map[string]int // how many secrets have each name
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
		learnVariable(name, value, reachOf)
	}
}

func learnVariable(name, value string, reachOf func(string) reach) {
	if value = strings.TrimSpace(value); len(value) < minSecretLength {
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

// learnLines learns each line by itself, since read and grep put numbers between them.
func learnLines(name, value string, reachOf func(string) reach) {
	if strings.Contains(value, "-----BEGIN") {
		value = strings.NewReplacer(`\\n`, "\n", `\n`, "\n", `\r`, "").Replace(value)
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); !pemFrame().MatchString(line) {
			learn(name, line, reachOf(line))
		}
	}
}

var pemFrame = plaintext.LazyRegexp(`^-----[A-Z0-9 ]+-----$`)

// learn also adds the forms that the value has in an address and in JSON.
func learn(name, value string, reach reach) {
	if len(value) < minSecretLength || isPlaceholder(value) || HasMask(value) {
		return
	}
	quoted, _ := json.Marshal(value) // a string cannot fail
	forms := []string{value, url.QueryEscape(value), string(quoted[1 : len(quoted)-1]), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)}

	learned.Lock()
	defer learned.Unlock()
	mask := ""
	for _, form := range forms {
		i := slices.IndexFunc(learned.secrets, func(s secret) bool {
			return s.value == form && (s.name == name || s.reach != besideName && (s.name != "" || name == ""))
		})
		if i >= 0 {
			mask = cmp.Or(mask, learned.secrets[i].mask)
			continue
		}
		if mask == "" {
			mask = newMask(name)
		}
		learned.secrets = append(learned.secrets, secret{value: form, mask: mask, name: name, reach: reach})
	}
}

var notInLabel = plaintext.LazyRegexp(`[^\w-]`)

// newMask numbers the values of one name, so that the model does not take them for equal.
// The caller holds the lock.
func newMask(name string) string {
	label := cmp.Or(notInLabel().ReplaceAllString(name, "_"), "key")
	if learned.named == nil {
		learned.named = map[string]int{}
	}
	learned.named[label]++
	if n := learned.named[label]; n > 1 {
		label = fmt.Sprintf("%s.%d", label, n)
	}
	return maskStart + label + "]"
}

// learnRegistered is for what [Secret] gets. That is generous, since a log loses nothing by a mask too many.
func learnRegistered(value string) {
	if !isPath(value) && !isAddress(value) && reachOf(value) != besideName {
		learnLines("", value, reachOf)
	}
}

var (
	plainWord  = plaintext.LazyRegexp(`^[A-Z]?[a-z]{1,12}$`)
	noWord     = plaintext.LazyRegexp(`[^aeiouy]{5}|(?i)secret|passw|token`)
	plainWords = plaintext.LazyRegexp(`^([A-Za-z_ .-]{1,15}|\d{1,12})$`)
	// placeholder matches what examples and defaults have in the place of a secret.
	placeholder = plaintext.LazyRegexp(`^[A-Z]+(_[A-Z]+)+$|(?i:^(my|your|the|db|test|some)?[_-]?(pass(wd|word)?|pwd?|secret|token|(api[_-]?)?key)$|` +
		`^(postgres(ql)?|mysql|mariadb|mongo(db)?|redis|rabbitmq|minioadmin|root|admin|guest|user(name)?|test(ing)?|example|bar|` +
		`default|development|localhost|undefined|disabled|required|redacted|not[_-]?(set|needed)|x-oauth-basic|12345678?9?0?)$|` +
		`^your[_ -][a-z_ -]+$|^[a-z_ -]+[_ -]here$|^(change|replace)[_ -]?(me|this|it)[a-z_ -]*$|^placeholder$|^<.*>$|^([a-z]+[_-])*(x+|\*+|\.+)$)`)
)

func isPlaceholder(value string) bool { return placeholder().MatchString(value) }

func reachOf(value string) reach {
	switch {
	case plainWord().MatchString(value) && !noWord().MatchString(value):
		return besideName
	case plainWords().MatchString(value):
		return asWord
	}
	return anywhere
}
