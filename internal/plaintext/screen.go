package plaintext

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// RenderTerminal returns the lines that output would leave on a terminal of unlimited width: a progress
// bar's last frame, and no escapes. Binary data becomes one line.
func RenderTerminal(output []byte) string {
	if utf8.Valid(output) && !bytes.ContainsFunc(output, isControl) {
		return string(output)
	}
	var s screen
	parser := ansi.NewParser()
	parser.SetDataSize(1) // the data of a title or a link is dropped anyway
	parser.SetHandler(ansi.Handler{Print: s.print, Execute: s.execute, HandleCsi: s.control})
	for line := range bytes.Lines(bytes.ToValidUTF8(withoutBinary(output), []byte("\ufffd"))) {
		parser.Reset() // so that an escape which is never closed loses one line at most
		parser.Parse(bytes.TrimSuffix(line, []byte("\n")))
		if bytes.HasSuffix(line, []byte("\n")) {
			s.newLine()
		}
	}
	return s.String()
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

const (
	// height is how far up the cursor can go.
	height = 200
	// maxGap bounds the blanks that one move of the cursor can make.
	maxGap = 80
)

type screen struct {
	scrolled    strings.Builder // the lines that the cursor cannot reach
	lines       [][]rune
	row, column int
}

func (s *screen) line() *[]rune {
	for len(s.lines) <= s.row {
		s.lines = append(s.lines, nil)
	}
	return &s.lines[s.row]
}

func (s *screen) print(r rune) {
	if isControl(r) {
		return
	}
	line := s.line()
	s.column = min(s.column, len(*line)+maxGap)
	for len(*line) <= s.column {
		*line = append(*line, ' ')
	}
	(*line)[s.column] = r
	s.column++
}

func (s *screen) execute(b byte) {
	switch b {
	case '\r':
		s.column = 0
	case '\b':
		s.column = max(s.column-1, 0)
	case '\t':
		s.print('\t')
	case 0: // it parts the names that `find -print0` prints
		s.newLine()
	}
}

func (s *screen) newLine() {
	s.row, s.column = s.row+1, 0
	s.line()
	if len(s.lines) > height {
		s.scrolled.WriteString(string(s.lines[0]) + "\n")
		s.lines, s.row = s.lines[1:], s.row-1
	}
}

func (s *screen) control(cmd ansi.Cmd, params ansi.Params) {
	if cmd.Prefix() != 0 || cmd.Intermediate() != 0 {
		return
	}
	mode, _, _ := params.Param(0, 0)
	count := min(max(mode, 1), maxGap)
	switch cmd.Final() {
	case 'A':
		s.row = max(s.row-count, 0)
	case 'B':
		s.row = min(s.row+count, max(len(s.lines)-1, s.row))
	case 'C':
		s.column += count
	case 'D':
		s.column = max(s.column-count, 0)
	case 'F':
		s.row, s.column = max(s.row-count, 0), 0
	case 'G':
		s.column = count - 1
	case 'H', 'f':
		// What a program draws after it has cleared the screen is kept below the rest.
		if len(*s.line()) > 0 {
			s.newLine()
		}
	case 'K':
		s.eraseLine(mode)
	case 'J':
		if mode == 0 {
			s.eraseLine(0)
			s.lines = s.lines[:s.row+1]
		}
	}
}

// eraseLine erases from the cursor on in mode 0, up to it in mode 1, and else the whole line.
func (s *screen) eraseLine(mode int) {
	switch line := s.line(); mode {
	case 0:
		*line = (*line)[:min(s.column, len(*line))]
	case 1:
		for i := range min(s.column+1, len(*line)) {
			(*line)[i] = ' '
		}
	default:
		*line = nil
	}
}

func (s *screen) String() string {
	for i, line := range s.lines {
		if i > 0 {
			s.scrolled.WriteByte('\n')
		}
		s.scrolled.WriteString(string(line))
	}
	return s.scrolled.String()
}
