// Package terminal prints a session line by line, on a terminal or into a pipe, and asks the
// user's answers there.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// A Screen writes the answer to one stream and all else to another. On a
// terminal it keeps a few live lines below what it has written.
type Screen struct {
	out, err io.Writer
	height   func() int // nil in a pipe

	mu      sync.Mutex
	live    []string
	drawn   int       // how many live lines are on the terminal
	midLine io.Writer // the stream whose last line is unfinished
	paused  bool
}

// NewScreen returns a screen on the two streams.
func NewScreen(out, err io.Writer) *Screen {
	s := &Screen{out: out, err: err}
	if f, ok := err.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		s.height = func() int {
			_, height, err := term.GetSize(int(f.Fd()))
			if err != nil || height == 0 {
				return 24
			}
			return height
		}
	}
	return s
}

// IsLive reports whether live lines can be shown.
func (s *Screen) IsLive() bool { return s.height != nil }

// Print writes a piece of the answer.
func (s *Screen) Print(text string) { s.write(s.out, text) }

// Note writes a line that is not part of the answer.
func (s *Screen) Note(line string) {
	s.EndLine()
	s.write(s.err, line+"\n")
}

// EndLine finishes the last line, if it is unfinished.
func (s *Screen) EndLine() {
	s.mu.Lock()
	unfinished := s.midLine
	s.mu.Unlock()
	if unfinished != nil {
		s.write(unfinished, "\n")
	}
}

// SetLive replaces the live lines.
func (s *Screen) SetLive(lines []string) {
	s.redraw(func() { s.live = lines })
}

// pause keeps live lines away while the user types.
func (s *Screen) pause(on bool) {
	s.redraw(func() { s.paused = on })
}

func (s *Screen) write(to io.Writer, text string) {
	if text == "" {
		return
	}
	s.redraw(func() {
		_, _ = io.WriteString(to, text) // a closed pipe is no reason to drop a turn
		s.midLine = to
		if strings.HasSuffix(text, "\n") {
			s.midLine = nil
		}
	})
}

func (s *Screen) redraw(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn > 0 {
		fmt.Fprintf(s.err, "\x1b[%dA\r\x1b[J", s.drawn)
		s.drawn = 0
	}
	change()
	if s.height == nil || s.paused || s.midLine != nil || len(s.live) == 0 {
		return
	}
	lines := s.live[:min(len(s.live), max(s.height()-2, 1))]
	// Wrapping is off while they are drawn, so that each takes just one row.
	fmt.Fprintf(s.err, "\x1b[?7l%s\n\x1b[?7h", strings.Join(lines, "\n"))
	s.drawn = len(lines)
}
