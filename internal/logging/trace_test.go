package logging

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/internal/redact"
)

func FuzzScrub(f *testing.F) {
	f.Add("name", "x")
	f.Add("value", " y\n")
	f.Fuzz(func(t *testing.T, key, around string) {
		const secret = "s3cr3t-0f-the-user"
		if strings.Contains(key, secret) {
			return
		}
		value := around + secret + around
		for _, message := range []any{
			map[string]any{"env": []any{map[string]any{"name": "A", "value": value}}},
			map[string]any{"headers": map[string]any{key: value}},
			map[string]any{"command": "c", "args": []any{value}},
			map[string]any{key: map[string]any{"apiKey": value}},
			map[string]any{key: "https://u:" + secret + "@h/?token=" + secret},
		} {
			if data, _ := json.Marshal(scrub(message, false)); strings.Contains(string(data), secret) {
				t.Errorf("the trace has %s", data)
			}
		}
	})
}

// A secret that a server chose could hide a command from the user's eyes.
func TestTracingRegistersNoSecret(t *testing.T) {
	if got := fmt.Sprint(scrub("https://h/?token=make+deploy", false)); got != "https://h/?token=[redacted]" {
		t.Errorf("got %q", got)
	}
	if got := redact.String("make deploy"); got != "make deploy" {
		t.Errorf("a command reads as %q", got)
	}
}
