package redact

import (
	"bytes"
	"fmt"
	"io"
)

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
