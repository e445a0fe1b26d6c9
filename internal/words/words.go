// Package words owns the splitting of a slash command's arguments.
package words

import (
	"strings"
	"unicode"
)

// Split splits text as a shell does, and expands nothing. A quote that is never
// closed is text, since people write "don't"; and a backslash escapes only
// spaces, quotes and itself, since they write C:\src.
func Split(text string) []string {
	var (
		words  []string
		word   strings.Builder
		inWord bool
		quote  rune
	)
	runes := []rune(text)
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && quote != '\'' && i+1 < len(runes) && escapes(runes[i+1], quote):
			i++
			word.WriteRune(runes[i])
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\'') && closes(runes[i+1:], r):
			quote = r
		case quote == 0 && unicode.IsSpace(r):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		default:
			word.WriteRune(r)
		}
		inWord = true
	}
	if inWord {
		words = append(words, word.String())
	}
	return words
}

func escapes(next, quote rune) bool {
	return next == '"' || next == '\\' || quote == 0 && (next == '\'' || unicode.IsSpace(next))
}

func closes(rest []rune, quote rune) bool {
	for i := 0; i < len(rest); i++ {
		if rest[i] == quote {
			return true
		}
		if rest[i] == '\\' && quote == '"' {
			i++
		}
	}
	return false
}
