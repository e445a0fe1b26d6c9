package plaintext

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxIsland is the most text between two binary lines that counts as a part of them.
const maxIsland = 128

// withoutBinary puts one line in the place of each stretch of binary lines. The text
// before and after it, such as an error message, stays.
func withoutBinary(output []byte) []byte {
	var kept, island []byte
	size := 0 // of the stretch in hand
	endStretch := func() {
		if size > 0 {
			kept = fmt.Appendf(kept, "[binary data, %d bytes]\n", size)
		}
		kept, island, size = append(kept, island...), island[:0], 0
	}
	for line := range bytes.Lines(output) {
		switch {
		case isBinaryLine(line, size > 0):
			size, island = size+len(island)+len(line), island[:0]
		case size == 0:
			kept = append(kept, line...)
		default:
			if island = append(island, line...); len(island) > maxIsland {
				endStretch()
			}
		}
	}
	endStretch()
	return kept
}

// isBinaryLine reports whether a good part of a line is what no text has. Bytes that are
// only not UTF-8 may be another encoding's text, unless they follow binary data.
func isBinaryLine(line []byte, followsBinary bool) bool {
	controls, invalid := 0, 0
	for i := 0; i < len(line); {
		r, size := utf8.DecodeRune(line[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			invalid++
		case r == 0 && i > 0 && line[i-1] != 0: // the end of a name in a list
		case r < ' ' && !strings.ContainsRune("\a\b\t\n\f\r\x1b", r):
			controls++
		}
		i += size
	}
	if followsBinary {
		return controls+invalid > len(line)/10
	}
	return controls > 0 && controls+invalid > max(len(line)/10, 1)
}
