package dial

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// maxLogEntry bounds a line of stderr, or a log message.
const maxLogEntry = 8 << 10

// A serverLog is the file in which a user reads a server's stderr, its log messages, and its starts and
// exits. Adding an entry does not wait for the disk, since entries come on a connection's read loop.
type serverLog struct {
	file logFile
	work *lifetime.Group

	mu      sync.Mutex
	pending []string
	size    int // of pending
	writing bool
}

// newServerLog returns the log of the server with this name. Without a state folder it keeps nothing.
func newServerLog(work *lifetime.Group, state, name string) *serverLog {
	if state == "" {
		return &serverLog{}
	}
	return &serverLog{file: logFileOf(state, name), work: work}
}

// Note adds one of belay's own remarks about the server.
func (l *serverLog) Note(text string) { l.add("belay", text) }

// Message adds a notifications/message, by its parameters.
func (l *serverLog) Message(params map[string]any) {
	level, _ := params["level"].(string)
	text, isText := params["data"].(string)
	if !isText {
		data, _ := json.Marshal(params["data"]) // it was JSON a moment ago
		text = string(redact.JSON(data))
	}
	if logger, _ := params["logger"].(string); logger != "" {
		text = logger + ": " + text
	}
	switch level {
	case "debug", "info", "notice", "warning", "error", "critical", "alert", "emergency":
		l.add(level, text)
	default:
		l.add("log", text)
	}
}

// add starts each line with the time and the source, so that no source can forge another's line.
func (l *serverLog) add(source, text string) {
	if l.file == "" {
		return
	}
	text = redact.String(redact.Terminal(text)) // before the cut, which could split a secret
	if len(text) > maxLogEntry {
		text = plaintext.Head(text, maxLogEntry) + "…"
	}
	now := time.Now().Format(time.DateTime)
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, fmt.Sprintf("%s [%s] %s\n", now, source, strings.TrimSuffix(line, "\n")))
	}
	if l.queue(lines) && !l.work.TryGo(l.write) {
		l.write() // the final output of a server that is being closed
	}
}

// queue adds lines, and reports whether the caller must start the writer.
func (l *serverLog) queue(lines []string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range lines {
		l.pending, l.size = append(l.pending, line), l.size+len(line)
	}
	for l.size > maxLogFile { // the file would lose these anyway
		l.pending, l.size = l.pending[1:], l.size-len(l.pending[0])
	}
	idle := !l.writing
	l.writing = true
	return idle
}

func (l *serverLog) write() {
	for text := l.take(); text != ""; text = l.take() {
		if err := l.file.append(text); err != nil {
			slog.Debug("a server's log cannot be written", "error", err)
		}
	}
}

func (l *serverLog) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := strings.Join(l.pending, "")
	l.pending, l.size, l.writing = nil, 0, text != ""
	return text
}
