// Package textedit changes text and leaves every other byte of a file as it was: its
// encoding, its line ends, its spacing. A change is a replacement of one string by
// another, or a patch in the format that OpenAI's models are trained to write.
package textedit

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/belay/belay/internal/plaintext"
)

// ErrBinary means that a file is not text.
var ErrBinary = errors.New("a binary file")

// An Encoding turns text back into the bytes that it was decoded from. The
// zero value is UTF-8.
type Encoding struct {
	mark  string
	doubt doubt
}

// IsUTF8 reports whether the file is certainly UTF-8, so that an editor's buffer can stand in for it.
func (e Encoding) IsUTF8() bool { return e.doubt == noDoubt && !e.isUTF16() }

func (e Encoding) isUTF16() bool {
	return e.mark == plaintext.MarkUTF16LE || e.mark == plaintext.MarkUTF16BE
}

// Marked reports whether the file starts with a byte order mark.
func (e Encoding) Marked() bool { return e.mark != "" }

// Decode is [plaintext.Decode] for a file that may be written back. A legacy
// encoding other than Windows-1252 looks wrong, but keeps its bytes.
func Decode(data []byte) (string, Encoding, error) {
	text := string(plaintext.Decode(data))
	e := Encoding{mark: plaintext.Mark(data), doubt: doubtAbout(data)}
	switch {
	case strings.Contains(text, "\x00"):
		return "", Encoding{}, ErrBinary
	case e.isUTF16() && !bytes.Equal(e.encodeUTF16(text), data): // some of it was not UTF-16
		return "", Encoding{}, ErrBinary
	case e.doubt == legacy:
		runes := []rune(text) // one for each byte
		for i, r := range runes {
			if r == utf8.RuneError {
				runes[i] = rune(data[i])
			}
		}
		text = string(runes)
	}
	return text, e, nil
}

func doubtAbout(data []byte) doubt {
	switch {
	case plaintext.Mark(data) != "":
		return noDoubt
	case plaintext.IsLegacy(data):
		return legacy
	case !utf8.Valid(data):
		return strayBytes
	case hasISO2022Escapes(data):
		return iso2022
	}
	return noDoubt
}

// Encode fails on a character that the encoding does not have.
func (e Encoding) Encode(text string) ([]byte, error) {
	switch {
	case e.isUTF16():
		return e.encodeUTF16(text), nil
	case e.doubt == legacy:
		return encodeLegacy(text)
	}
	return []byte(e.mark + text), nil
}

func (e Encoding) encodeUTF16(text string) []byte {
	order := unicode.LittleEndian
	if e.mark == plaintext.MarkUTF16BE {
		order = unicode.BigEndian
	}
	data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(text)) // it has every character
	return append([]byte(e.mark), data...)
}

// undefined are the bytes that Windows-1252 lacks. In text, each is represented by the control character
// with its number.
const undefined = "\u0081\u008d\u008f\u0090\u009d"

func encodeLegacy(text string) ([]byte, error) {
	data := make([]byte, 0, len(text))
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		switch {
		case ok:
			data = append(data, b)
		case strings.ContainsRune(undefined, r):
			data = append(data, byte(r))
		default:
			return nil, fmt.Errorf("the file is in a legacy encoding, read as Windows-1252, which has no %q", r)
		}
	}
	return data, nil
}
