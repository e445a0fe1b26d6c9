package plaintext

import (
	"strings"
	"unicode"
)

// A Word is one argument.
type Word struct {
	// Text is without its quotes and escapes.
	Text string
	// typed is the word with its quotes and escapes, and the space before it.
	typed string
}

// SplitWords splits text as a shell does, and expands nothing. An apostrophe after a
// letter and a quote that is never closed are text, since people write "don't";
// and a backslash escapes only spaces, quotes and itself, since they write C:\src.
func SplitWords(text string) []Word {
	var (
		words  []Word
		word   strings.Builder
		inWord bool
		quote  rune
		start  int
	)
	runes := []rune(text)
	end := func(at int) {
		if inWord {
			words, start = append(words, Word{word.String(), string(runes[start:at])}), at
		}
		word.Reset()
		inWord = false
	}
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && quote != '\'' && i+1 < len(runes) && escapes(runes[i+1], quote):
			i++
			word.WriteRune(runes[i])
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\'' && (i == 0 || !unicode.IsLetter(runes[i-1]))) && closes(runes[i+1:], r):
			quote = r
		case quote == 0 && unicode.IsSpace(r):
			end(i)
			continue
		default:
			word.WriteRune(r)
		}
		inWord = true
	}
	end(len(runes))
	return words
}

// JoinWords joins words again. They may be prose or pasted code, so a single line loses only the quotes
// around a whole word, and several lines lose nothing.
func JoinWords(words []Word) string {
	if len(words) == 1 && quoted(words[0]) {
		return words[0].Text
	}
	var typed strings.Builder
	line := make([]string, len(words))
	for i, w := range words {
		typed.WriteString(w.typed)
		line[i] = strings.TrimSpace(w.typed)
		if quoted(w) {
			line[i] = w.Text
		}
	}
	if text := strings.TrimSpace(typed.String()); strings.Contains(text, "\n") {
		return text
	}
	return strings.Join(line, " ")
}

func quoted(w Word) bool {
	typed := strings.TrimSpace(w.typed)
	return len(typed) > 1 && (typed[0] == '"' || typed[0] == '\'') && typed[len(typed)-1] == typed[0]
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
