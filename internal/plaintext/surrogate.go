package plaintext

import (
	"bytes"
	"regexp"
	"unicode/utf8"
)

// JSON can spell half of a UTF-16 pair alone, such as \ud83d. Go passes it on in raw JSON,
// and a stricter reader, such as an editor's or a provider's, then refuses the whole message.

// surrogateEscapes matches a whole pair and an escaped backslash too, so that no part of
// them is taken for a lone half.
var surrogateEscapes = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[dD][89a-fA-F][[:xdigit:]]{2}`)

// ReplaceSurrogates returns JSON, valid or not, with U+FFFD for each lone surrogate and for
// bytes that are not UTF-8. All else keeps its bytes, which a provider's cache
// and signatures depend on.
func ReplaceSurrogates[T ~string | ~[]byte](text T) T {
	data := []byte(text)
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\ufffd"))
	}
	return T(mapLone(data, func([]byte) []byte { return []byte(`\ufffd`) }))
}

// EscapeSurrogates takes a JSON string that holds a piece of other JSON. It makes each lone
// surrogate an escape of that inner JSON, where the next piece can complete it.
func EscapeSurrogates(quoted []byte) []byte {
	return mapLone(quoted, func(half []byte) []byte { return append([]byte(`\`), half...) })
}

func mapLone(data []byte, change func(half []byte) []byte) []byte {
	if !bytes.Contains(data, []byte(`\ud`)) && !bytes.Contains(data, []byte(`\uD`)) {
		return data
	}
	return surrogateEscapes.ReplaceAllFunc(data, func(escape []byte) []byte {
		if len(escape) == len(`\ud83d`) {
			return change(escape)
		}
		return escape
	})
}
