package yamlfile

import (
	"bytes"
	"fmt"
)

const maxNodes = 1 << 20

// checkSize estimates the number of nodes from the punctuation, because a parser would spend seconds and
// hundreds of megabytes before they could be counted.
func (f File) checkSize(text []byte) error {
	var (
		marks, depth int
		quoted       bool
	)
	for i := 0; i < len(text)-1 && depth <= maxDepth; i++ { // the parsers give up early on what is too deep
		switch c, next := text[i], text[i+1]; {
		case c == '\n':
			quoted = false // in YAML, a quote need not open a string
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' || c == ':' || (c == '-' || c == '?') && next <= ' ':
			marks++
		}
		if marks > maxNodes {
			line := 1 + bytes.Count(text[:i], []byte("\n"))
			return &Error{File: f.Name, Line: line, Err: fmt.Errorf("the document is too large: keep it under %d keys and values", maxNodes)}
		}
	}
	return nil
}
