package logging

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// Tracing reports whether messages are logged.
func Tracing() bool { return slog.Default().Enabled(context.Background(), levelTrace) }

// Trace logs a message. way is its direction, such as "to editor".
func Trace(way string, message any) {
	if !Tracing() {
		return
	}
	hideEnviron()
	data, err := json.Marshal(message)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var v any
	if err != nil || decoder.Decode(&v) != nil {
		v = "[not JSON]" // its secrets could not be found, so it is left out
	}
	slog.Log(context.Background(), levelTrace, way, "message", scrub(v, false))
}

// hideEnviron registers the secrets in belay's own environment, for a command that prints it.
var hideEnviron = sync.OnceFunc(func() {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		redact.Values(map[string]string{name: value})
	}
})

// maxText keeps files and images from filling the trace.
const maxText = 2 << 10

// scrub also redacts by a value's position, since an editor's message is traced before anything has read
// it and registered its secrets.
func scrub(v any, secret bool) any {
	switch v := v.(type) {
	case map[string]any:
		if encoded, ok := v["data"].(string); ok && v["sessionUpdate"] == "terminal_output_chunk" {
			output, _ := base64.StdEncoding.DecodeString(encoded) // a secret in base64 would not be found
			v["data"] = string(output)
		}
		_, isServer := v["command"].(string)
		_, isPair := v["value"] // as in ACP's env and headers
		for key, value := range v {
			hide := secret || redact.Sensitive(key) && key != "progressToken" || key == "env" || key == "headers" || key == "args" && isServer
			v[key] = scrub(value, hide && (key != "name" || !isPair))
		}
	case []any:
		for i := range v {
			v[i] = scrub(v[i], secret)
		}
	case string:
		if strings.HasPrefix(v, "http") {
			v = redact.Address(v)
		}
		v = redact.String(v)
		if secret {
			return "[redacted]"
		}
		if len(v) > maxText {
			return fmt.Sprintf("%s… (%d bytes)", plaintext.Head(v, maxText), len(v))
		}
		return v
	}
	return v
}

// Lines returns a writer that traces each line written to it. One goroutine may use it.
func Lines(way string) io.Writer { return &lines{way: way} }

type lines struct {
	way  string
	line []byte
}

// maxLine bounds the buffer for one line. A longer line is traced as not JSON.
const maxLine = 16 << 20

func (l *lines) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(l.line) < maxLine {
			l.line = append(l.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			Trace(l.way, json.RawMessage(l.line))
			l.line = nil
		}
	}
	return len(data), nil
}
