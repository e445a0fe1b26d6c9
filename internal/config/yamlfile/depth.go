package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/tailscale/hujson"
)

const maxDepth = 200

// nesting matches a bracket, or a string or comment in which none counts.
var nesting = regexp.MustCompile(`(?s)[\[\]{}]|"(?:[^"\\]|\\.)*"?|//[^\n]*|/\*.*?(?:\*/|$)`)

// parseJSON checks the depth first: hujson would overflow the stack, which ends the process.
func parseJSON(text []byte) (hujson.Value, error) {
	for at, depth := 0, 0; at < len(text); {
		found := nesting.FindIndex(text[at:])
		if found == nil {
			break
		}
		switch text[at+found[0]] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		at += found[1]
		if depth > maxDepth {
			return hujson.Value{}, fmt.Errorf("line %d: the document is too deep: the limit is %d levels", 1+bytes.Count(text[:at], []byte("\n")), maxDepth)
		}
	}
	return hujson.Parse(text)
}
