package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// JSON is [String] for each string in valid JSON, however it is escaped. All
// else keeps its bytes.
func JSON(data json.RawMessage) json.RawMessage { return eachString(data, String) }

// MaskJSON is [JSON] with [Mask].
func MaskJSON(data json.RawMessage) json.RawMessage { return eachString(data, Mask) }

func eachString(data json.RawMessage, hide func(string) string) json.RawMessage {
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // it is valid
		if hidden := hide(text); hidden != text {
			quoted, _ = json.Marshal(hidden)
		}
		return quoted
	})
}

// TerminalJSON returns a writer of JSON that escapes the control characters
// which encoding/json leaves, such as the one-character CSI. The values stay
// the same. Each Write must hold whole characters.
func TerminalJSON(w io.Writer) io.Writer { return terminalJSON{w} }

type terminalJSON struct{ to io.Writer }

func (w terminalJSON) Write(data []byte) (int, error) {
	var out bytes.Buffer
	for _, r := range string(data) {
		if r > '~' && control(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	if _, err := w.to.Write(out.Bytes()); err != nil {
		return 0, err
	}
	return len(data), nil
}
