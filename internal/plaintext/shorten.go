package plaintext

import (
	"strings"
	"unicode/utf8"
)

// Head returns the start of text, in at most n bytes. It drops what is not UTF-8.
func Head(text string, n int) string {
	return strings.ToValidUTF8(text[:min(len(text), n)], "")
}

// Tail returns the end of text, in at most n bytes. It drops what is not UTF-8.
func Tail(text string, n int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-n):], "")
}

// Line returns text on one line of at most n characters, which ends in "…" if it is cut.
func Line(text string, n int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return string(runes)
}

// Boundary returns the last offset up to n that is not inside a character. It is for a caller that
// continues from there, and so must not drop a byte.
func Boundary[T string | []byte](data T, n int) int {
	if n >= len(data) {
		return len(data)
	}
	for least := max(n-utf8.UTFMax, 0); n > least && !utf8.RuneStart(data[n]); {
		n--
	}
	return n
}

// WholeRunes returns the length of text without an incomplete last character.
func WholeRunes[T string | []byte](text T) int {
	if last := Boundary(text, max(len(text)-1, 0)); !utf8.FullRune([]byte(text[last:])) {
		return last
	}
	return len(text)
}
