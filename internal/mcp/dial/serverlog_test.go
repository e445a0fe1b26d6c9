package dial

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/redact"
)

// Limit: MCP server | its log | 8 KiB a line or message, 512 KiB in all
func TestFileHoldsNoSecretAndNoEscape(t *testing.T) {
	redact.Secret("open-sesame-42")
	state, work := t.TempDir(), lifetime.NewGroup(t.Context())
	log := newServerLog(work, state, "../odd")
	stderr := log.Stderr()
	for _, piece := range []string{"key open-ses", "ame-42 \x1b[31mred\x1b]0;title\x07\r\n", strings.Repeat("x", 5*maxLogEntry), "\nno end"} {
		_, _ = io.WriteString(stderr, piece)
	}
	stderr.Flush()
	log.Message(map[string]any{"level": "error", "logger": "db", "data": map[string]any{"key": "open-sesame-42"}})
	log.Message(map[string]any{"level": "belay", "data": "one\ntwo"})
	work.Stop()
	data, _ := os.ReadFile(string(logFileOf(state, "../odd")))
	for _, want := range []string{"[stderr] key [redacted] red\n", "] " + strings.Repeat("x", 8<<10) + "…\n", "[stderr] no end\n", `[error] db: {"key":"[redacted]"}`, "[log] two\n"} {
		if !strings.Contains(string(data), want) {
			t.Errorf("want %q in %.300q", want, data)
		}
	}
}

// Limit: MCP server | its log | 8 KiB a line or message, 512 KiB in all
func TestOldestLinesGo(t *testing.T) {
	state := t.TempDir()
	for run := range 4 {
		work := lifetime.NewGroup(t.Context())
		log := newServerLog(work, state, "chatty")
		for n := range 300 {
			log.Note(fmt.Sprintf("%s run %d line %d", strings.Repeat("x", 1000), run, n))
		}
		work.Stop()
	}
	text, err := ReadLog(state, "chatty")
	if err != nil || len(text) < 256<<10 || len(text) > 512<<10 || strings.Contains(text, "run 0") || !strings.HasSuffix(text, "run 3 line 299\n") {
		t.Errorf("%d bytes, %v", len(text), err)
	}
}
