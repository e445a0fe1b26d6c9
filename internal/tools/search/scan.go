package search

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	blockSize = 128 << 10
	// maxLine is the longest line that is searched, and width how much of one is shown.
	maxLine = 16 << 20
	width   = 400
	// sniffed is how far into a file a NUL makes it binary, as for git.
	sniffed = 8000
)

// A scanner reads files in blocks of whole lines. It is for one goroutine.
type scanner struct {
	matcher
	head   *bufio.Reader
	buffer []byte
}

func (e *expression) scanner() *scanner {
	return &scanner{e.matcher(), bufio.NewReaderSize(nil, sniffed), make([]byte, blockSize)}
}

// blocks calls use until it returns false. A binary file has no blocks.
func (s *scanner) blocks(ctx context.Context, path string, use func([]byte) bool) error {
	// Not blocking saves four system calls, and a wait if the file has become a pipe.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	s.head.Reset(file)
	var text io.Reader = s.head
	switch start, _ := s.head.Peek(sniffed); { // a short file is no fault
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		text = transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	case bytes.IndexByte(start, 0) >= 0:
		return nil
	case bytes.HasPrefix(start, []byte("\ufeff")):
		_, _ = s.head.Discard(len("\ufeff")) // it is in the buffer
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(s.buffer, maxLine)
	lines.Split(wholeLines)
	for ctx.Err() == nil && lines.Scan() && use(lines.Bytes()) {
	}
	return lines.Err()
}

func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// mayMatch is the quick first pass, which counts no lines. It leaves faults to the second.
func (s *scanner) mayMatch(ctx context.Context, path string) (found bool) {
	err := s.blocks(ctx, path, func(block []byte) bool {
		found = s.next(block) >= 0
		return !found
	})
	return found || err != nil
}

// lines returns a file's first matches, each with the lines around it.
func (s *scanner) lines(ctx context.Context, path string, most, around int) (found []Line, err error) {
	var number, owed, spare int // spare counts the lines at found's end that no match has claimed
	err = s.blocks(ctx, path, func(block []byte) bool {
		for hit := s.next(block); len(block) > 0 && (most > 0 || owed > 0); {
			line, rest := cutLine(block)
			isMatch := hit == 0
			hit, block, number = hit-(len(block)-len(rest)), rest, number+1
			switch {
			case isMatch:
				hit, most, owed, spare = s.next(block), most-1, around, 0
			case owed > 0:
				owed--
			case around == 0:
				continue
			case spare < around:
				spare++
			default:
				found = append(found[:len(found)-spare], found[len(found)-spare+1:]...)
			}
			if most < 0 {
				return false
			}
			found = append(found, Line{number, s.excerpt(line, isMatch), isMatch})
		}
		return most > 0 || owed > 0
	})
	return found[:len(found)-spare], err
}

// excerpt keeps the part of a long line that matches.
func (s *scanner) excerpt(line []byte, isMatch bool) string {
	var from int
	if isMatch && len(line) > width {
		from = max(s.exact.FindIndex(line)[0]-width/4, 0)
	}
	to := min(from+width, len(line))
	text := strings.ToValidUTF8(string(line[from:to]), "\ufffd")
	if from > 0 {
		text = "[…]" + text
	}
	if to < len(line) {
		text += "[…]"
	}
	return text
}
