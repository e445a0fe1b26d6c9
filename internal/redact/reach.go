package redact

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// A reach says where a value counts as the secret. The weaker a password, the likelier
// that the same text elsewhere means something else.
type reach int

const (
	anywhere          reach = iota
	asWord                  // not as a part of a longer word
	besideNameOrAlone       // as in NAME=value, or alone on a line
	besideName              // only as in NAME=value
)

func (r reach) needsName() bool { return r >= besideNameOrAlone }

var (
	plainWord  = plaintext.LazyRegexp(`^[A-Z]?[a-z]{1,12}$`)
	noWord     = plaintext.LazyRegexp(`[^aeiouy]{5}|(?i)secret|passw|token`)
	plainWords = plaintext.LazyRegexp(`^([A-Za-z_ .-]{1,15}|\d{1,12})$`)
)

// reachOf judges a value by itself.
func reachOf(value string) reach {
	switch {
	case plainWord().MatchString(value) && !noWord().MatchString(value):
		return besideNameOrAlone
	case plainWords().MatchString(value):
		return asWord
	}
	return anywhere
}

var (
	// namesLookupKey and namesCryptoKey tell STORAGE_KEY, which mostly names an entry, from API_KEY. They take snake case.
	namesLookupKey = plaintext.LazyRegexp(`(^|_)key$`)
	namesCryptoKey = plaintext.LazyRegexp(`(api|access|private|secret|signing|encryption|master|license)_key$`)
	saysSecret     = plaintext.LazyRegexp(`(?i)secret|passw`)
	wordOrVersion  = plaintext.LazyRegexp(`^([a-z]{1,14}|v\d{1,2})$`)
	unspeakable    = plaintext.LazyRegexp(`[^aeiouy]{6}`)
)

// passphraseWords is how many words are unlikely to stand together by chance.
const passphraseWords = 4

// reachOfVariable is [reachOf], except that a key of plain words, such as user_settings, is also a name in the project.
func reachOfVariable(name, value string) reach {
	name = snakeCase(name)
	if namesLookupKey().MatchString(name) && !namesCryptoKey().MatchString(name) && countPlainWords(value) > 0 {
		return besideName
	}
	return reachOf(value)
}

// reachInDotenv is [reachOfVariable] for a project's files, where a password of a few plain words is mostly one for tests.
func reachInDotenv(name, value string) reach {
	if words := countPlainWords(value); words > 1 && words < passphraseWords && !saysSecret().MatchString(value) {
		return max(besideNameOrAlone, reachOfVariable(name, value))
	}
	return reachOfVariable(name, value)
}

// countPlainWords returns 0 if value has anything but words and what joins them.
func countPlainWords(value string) int {
	words := strings.FieldsFunc(snakeCase(value), func(r rune) bool { return strings.ContainsRune("_ :/@", r) })
	letters := len(strings.Join(words, ""))
	// Random capitals and small letters fall apart into very short words.
	if letters < 3*len(words) || slices.ContainsFunc(words, func(w string) bool { return !wordOrVersion().MatchString(w) || unspeakable().MatchString(w) }) {
		return 0
	}
	return len(words)
}
