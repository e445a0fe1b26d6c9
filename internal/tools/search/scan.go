package search

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

const (
	// maxWhole is the largest file that is decoded as a whole, as read does it.
	maxWhole = 16 << 20
	// blockSize is how much is searched at a time in a larger one, and in the first pass.
	blockSize = 128 << 10
	// maxLine is the longest line that is searched, and width how much of one is shown.
	maxLine = 16 << 20
	width   = 400
	// sniffLength is how far into a file a NUL makes it binary, as in git.
	sniffLength = 8000
)

// A scanner reads files in blocks of whole lines. It is not safe for concurrent use.
type scanner struct {
	matcher
	head   *bufio.Reader
	buffer bytes.Buffer
	block  []byte
}

func (e *expression) scanner() *scanner {
	return &scanner{matcher: e.matcher(), head: bufio.NewReaderSize(nil, sniffLength), block: make([]byte, blockSize)}
}

// blocks calls use until it returns false. A binary file has no blocks.
func (s *scanner) blocks(ctx context.Context, path string, use func([]byte) bool) error {
	file, err := open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	s.head.Reset(file)
	start, _ := s.head.Peek(sniffLength) // a short file is not an error
	if plaintext.IsBinary(start) {
		return nil
	}
	s.buffer.Reset()
	size, err := s.buffer.ReadFrom(io.LimitReader(s.head, maxWhole+1))
	if err != nil {
		return err
	}
	if size <= maxWhole {
		use(plaintext.Decode(s.buffer.Bytes()))
		return nil
	}
	lines := bufio.NewScanner(plaintext.NewDecodingReader(io.MultiReader(&s.buffer, s.head), s.buffer.Bytes()))
	lines.Buffer(make([]byte, blockSize), maxLine)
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

// mayMatch is the quick first pass, which counts no lines and holds one block at a time. It leaves errors,
// other encodings and lines longer than a block to the second.
func (s *scanner) mayMatch(ctx context.Context, path string) bool {
	file, err := open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	size, err := io.ReadAtLeast(file, s.block[:blockSize/4], sniffLength) // not much more of a binary file
	start := s.block[:min(size, sniffLength)]
	if plaintext.IsBinary(start) {
		return false
	}
	if plaintext.Mark(start) != "" {
		return true
	}
	for ctx.Err() == nil {
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		used, text, _ := wholeLines(s.block[:size], ended)
		if err != nil && !ended || size-used == blockSize || !utf8.Valid(text) || s.next(text) >= 0 {
			return true
		}
		if ended {
			break
		}
		kept := copy(s.block, s.block[used:size])
		size, err = io.ReadFull(file, s.block[kept:])
		size += kept
	}
	return false
}

// lines returns a file's first matches, each with the lines around it.
func (s *scanner) lines(ctx context.Context, path string, most, around int) (found []Line, err error) {
	// after counts the context lines that are still due after a match, and spare the lines at found's end
	// that belong to no match yet.
	var number, after, spare int
	err = s.blocks(ctx, path, func(block []byte) bool {
		for hit := s.next(block); len(block) > 0 && (most > 0 || after > 0); {
			line, rest := cutLine(block)
			isMatch := hit == 0
			hit, block, number = hit-(len(block)-len(rest)), rest, number+1
			switch {
			case isMatch:
				hit, most, after, spare = s.next(block), most-1, around, 0
			case after > 0:
				after--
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
		return most > 0 || after > 0
	})
	return found[:len(found)-spare], err
}

// excerpt keeps the part of a long line that matches.
func (s *scanner) excerpt(line []byte, isMatch bool) string {
	var from int
	if isMatch && len(line) > width {
		from = max(s.exact.FindIndex(line)[0]-width/4, 0)
	}
	from = plaintext.Boundary(line, from)
	to := plaintext.Boundary(line, from+width)
	text := string(line[from:to])
	if len(text) < len(line) { // a secret that the cut goes through could not be recognized afterwards
		text = redact.MaskPart(string(line), from, to)
	}
	text = strings.ToValidUTF8(text, "\ufffd")
	if from > 0 {
		text = "[…]" + text
	}
	if to < len(line) {
		text += "[…]"
	}
	return text
}
