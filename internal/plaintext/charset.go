package plaintext

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The byte order marks.
const (
	MarkUTF8    = "\ufeff"
	MarkUTF16LE = "\xff\xfe"
	MarkUTF16BE = "\xfe\xff"
)

// Mark returns the byte order mark with which data starts, or "".
func Mark(data []byte) string {
	for _, mark := range []string{MarkUTF8, MarkUTF16LE, MarkUTF16BE} {
		if bytes.HasPrefix(data, []byte(mark)) {
			return mark
		}
	}
	return ""
}

// IsBinary reports whether a file that starts with these bytes is binary. As in git, a NUL decides.
func IsBinary(start []byte) bool {
	mark := Mark(start)
	return mark != MarkUTF16LE && mark != MarkUTF16BE && bytes.IndexByte(start, 0) >= 0
}

// IsLegacy reports whether data is read as Windows-1252: it has no byte order mark, and at least as many
// invalid bytes as valid multi-byte characters.
//
// x/net/html/charset cannot decide this. It looks at the first KiB only, and one stray byte there would
// turn all the accents of a UTF-8 file to noise.
func IsLegacy(data []byte) bool {
	if Mark(data) != "" || utf8.Valid(data) {
		return false
	}
	balance := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		data = data[size:]
		if size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
	}
	return balance <= 0
}

// Decode returns a file's text without its byte order mark. The result may share data's memory. Stray
// invalid bytes in a UTF-8 file stay as they are.
func Decode(data []byte) []byte {
	d := decoder(data)
	if d == nil {
		return data
	}
	text, _, _ := transform.Bytes(d, data) // these decoders replace what they cannot read
	return text
}

// NewDecodingReader is [Decode] for a file that is too large to hold. start is a copy of
// the first bytes that r will give.
func NewDecodingReader(r io.Reader, start []byte) io.Reader {
	d := decoder(start[:WholeRunes(start)])
	if d == nil {
		return r
	}
	return transform.NewReader(r, d)
}

// decoder returns nil for plain UTF-8, which need not be copied.
func decoder(data []byte) transform.Transformer {
	if Mark(data) == "" && !IsLegacy(data) {
		return nil
	}
	return unicode.BOMOverride(charmap.Windows1252.NewDecoder())
}
