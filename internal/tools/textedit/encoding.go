// Package textedit owns changes to text that leave every other byte of a file
// as it was: its encoding, its line ends, its spacing.
package textedit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrBinary means that a file is not text.
var ErrBinary = errors.New("a binary file")

// Mark is the byte order mark.
const Mark = "\ufeff"

// An Encoding turns text back into the bytes that it was decoded from. The
// zero value is UTF-8.
type Encoding struct {
	bom    string
	wide   binary.AppendByteOrder // set for UTF-16
	legacy bool
}

// IsUTF8 reports whether the file is one that an editor's buffer can stand for.
func (e Encoding) IsUTF8() bool { return e.wide == nil && !e.legacy }

// Marked reports whether the file starts with a byte order mark.
func (e Encoding) Marked() bool { return e.bom != "" }

// Decode returns a file's text without its byte order mark.
//
// What is not Unicode is read as Windows-1252, in which every byte is one
// character. Another legacy encoding looks wrong then, but keeps its bytes.
func Decode(data []byte) (string, Encoding, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return decodeWide(data, binary.LittleEndian, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return decodeWide(data, binary.BigEndian, binary.BigEndian)
	case bytes.IndexByte(data, 0) >= 0:
		return "", Encoding{}, ErrBinary
	case bytes.HasPrefix(data, []byte(Mark)):
		return string(data[len(Mark):]), Encoding{bom: Mark}, nil
	case mostlyUTF8(data):
		return string(data), Encoding{}, nil
	}
	var text strings.Builder
	for _, b := range data {
		text.WriteRune(legacyRune(b))
	}
	return text.String(), Encoding{legacy: true}, nil
}

// mostlyUTF8 keeps one stray byte from turning a whole file's accents to noise.
func mostlyUTF8(data []byte) bool {
	if utf8.Valid(data) {
		return true
	}
	balance := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if data = data[size:]; size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
	}
	return balance > 0
}

func legacyRune(b byte) rune {
	if r := charmap.Windows1252.DecodeByte(b); r != utf8.RuneError {
		return r
	}
	return rune(b) // one of the five bytes that it leaves undefined
}

func decodeWide(data []byte, read binary.ByteOrder, write binary.AppendByteOrder) (string, Encoding, error) {
	units := make([]uint16, 0, len(data)/2)
	for i := 2; i+1 < len(data); i += 2 {
		units = append(units, read.Uint16(data[i:]))
	}
	runes := utf16.Decode(units)
	if len(data)%2 != 0 || slices.Contains(units, 0) || !slices.Equal(utf16.Encode(runes), units) {
		return "", Encoding{}, ErrBinary
	}
	return string(runes), Encoding{bom: string(data[:2]), wide: write}, nil
}

// Encode fails on a character that the encoding does not have.
func (e Encoding) Encode(text string) ([]byte, error) {
	data := []byte(e.bom)
	switch {
	case e.wide != nil:
		for _, unit := range utf16.Encode([]rune(text)) {
			data = e.wide.AppendUint16(data, unit)
		}
	case e.legacy:
		for _, r := range text {
			b, ok := charmap.Windows1252.EncodeRune(r)
			if !ok {
				if b = byte(r); legacyRune(b) != r {
					return nil, fmt.Errorf("the file is in a legacy encoding, read as Windows-1252, which has no %q", r)
				}
			}
			data = append(data, b)
		}
	default:
		data = append(data, text...)
	}
	return data, nil
}
