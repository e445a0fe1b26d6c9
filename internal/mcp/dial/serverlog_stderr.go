package dial

import (
	"bytes"
	"strings"
	"sync"

	"github.com/belay/belay/internal/redact"
)

// A stderrLog turns a process's stderr into log entries, one for each line. It does so on another
// goroutine, so that a server's final output is read before its pipe is closed.
type stderrLog struct {
	log *serverLog

	mu     sync.Mutex
	unread []byte

	// reading guards the rest. masked finds a secret that comes in two writes, or has several lines.
	reading sync.Mutex
	masked  redact.Stream
	line    []byte
}

// Stderr returns a writer for one process, which must be flushed at its end.
func (l *serverLog) Stderr() *stderrLog { return &stderrLog{log: l} }

func (s *stderrLog) Write(data []byte) (int, error) {
	if s.log.file == "" {
		return len(data), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unread) == 0 {
		s.log.work.TryGo(s.read) // else Flush does it
	}
	s.unread = append(s.unread, data...)
	if len(s.unread) > 2*maxLogFile { // the file would lose these anyway
		_, s.unread, _ = bytes.Cut(s.unread[maxLogFile:], []byte("\n"))
	}
	return len(data), nil
}

func (s *stderrLog) read() {
	s.reading.Lock()
	defer s.reading.Unlock()
	s.mu.Lock()
	data := s.unread
	s.unread = nil
	s.mu.Unlock()
	s.take(s.masked.Write(data))
}

// Flush logs all that is left, including an unfinished last line.
func (s *stderrLog) Flush() {
	s.read()
	s.reading.Lock()
	defer s.reading.Unlock()
	s.take(s.masked.Flush() + "\n")
}

func (s *stderrLog) take(text string) {
	for piece := range strings.Lines(text) {
		room := 2*maxLogEntry - len(s.line) // more than is kept, so that the entry is marked as truncated
		s.line = append(s.line, piece[:min(len(piece), room)]...)
		if !strings.HasSuffix(piece, "\n") {
			return
		}
		if line := strings.TrimRight(string(s.line), "\r\n"); line != "" {
			s.log.add("stderr", line)
		}
		s.line = s.line[:0]
	}
}
