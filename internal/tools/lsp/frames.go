package lsp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// maxMessage is the size of the largest message that is read.
const maxMessage = 16 << 20

var errFraming = errors.New("its output is not the language server protocol")

// frames translates between the protocol's messages, which have a header with their
// length, and the lines of package jsonrpc.
type frames struct {
	io.Reader // of lines
	in        *bufio.Reader
	out       io.Writer
	err       error // why reading has ended
}

func newFrames(in io.Reader, out io.Writer) *frames {
	f := &frames{in: bufio.NewReader(in), out: out}
	f.Reader = plaintext.NewChunkReader(func() (line []byte, _ error) {
		line, f.err = f.next()
		return line, f.err
	})
	return f
}

func (f *frames) next() ([]byte, error) {
	length, err := f.header()
	if err != nil {
		return nil, err
	}
	body := make([]byte, length, length+1)
	if _, err := io.ReadFull(f.in, body); err != nil {
		return nil, err
	}
	for i, b := range body {
		if b == '\n' { // in JSON it can only be white space
			body[i] = ' '
		}
	}
	return append(body, '\n'), nil
}

// header skips the lines that it does not know, such as a wrapper script's greeting.
func (f *frames) header() (length int, err error) {
	for {
		line, err := f.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return 0, fmt.Errorf("%w: a header is longer than %d bytes", errFraming, f.in.Size())
		}
		if err != nil {
			return 0, err
		}
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":")
		switch {
		case name == "" && length > 0:
			return length, nil
		case strings.EqualFold(name, "Content-Length"):
			length, err = strconv.Atoi(strings.TrimSpace(value))
			if err != nil || length <= 0 || length > maxMessage {
				return 0, fmt.Errorf("%w: a message's length is %.20q, and the limit is %d MiB", errFraming, value, maxMessage>>20)
			}
		}
	}
}

// Write takes whole lines.
func (f *frames) Write(lines []byte) (int, error) {
	for line := range bytes.Lines(lines) {
		body := bytes.TrimSpace(line)
		if _, err := fmt.Fprintf(f.out, "Content-Length: %d\r\n\r\n%s", len(body), body); err != nil {
			return 0, err
		}
	}
	return len(lines), nil
}
