package plaintext

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxIsland is the most text between two binary lines that still counts as part of the binary data.
const maxIsland = 128

// withoutBinary replaces each run of binary lines with one line. The text before and after it, such as an
// error message, stays.
func withoutBinary(output []byte) []byte {
	var kept, island []byte
	size := 0 // of the current run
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
			island = append(island, line...)
			if len(island) > maxIsland {
				endStretch()
			}
		}
	}
	endStretch()
	return kept
}

// isBinaryLine reports whether much of a line is control characters. Bytes that are merely invalid UTF-8
// may be another encoding's text, so they count only with those or after binary data.
func isBinaryLine(line []byte, followsBinary bool) bool {
	controls, invalid := 0, 0
	for i := 0; i < len(line); {
		r, size := utf8.DecodeRune(line[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			invalid++
		case r == 0 && i > 0 && line[i-1] != 0: // a NUL that ends a name in a list, as from find -print0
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
