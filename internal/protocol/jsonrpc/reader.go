package jsonrpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
)

// MaxLine is the size of the longest message that is read.
const MaxLine = 64 << 20

// A Line is one line of input: a message, or the reason why it is none.
type Line struct {
	Message
	// Fault is the error to answer with. Message.ID is set if it could be told.
	Fault *Error
	// Batch holds the members of an array. Fault is for a reader that takes none.
	Batch []Line
}

// Read sends r's lines on the channel, and closes it at the end of r. If ctx
// ends first, its goroutine stays until r's pending Read returns: a process's
// stdin cannot be interrupted.
func Read(ctx context.Context, r io.Reader) <-chan Line { return readLines(ctx, r, MaxLine) }

func readLines(ctx context.Context, r io.Reader, limit int) <-chan Line {
	lines := make(chan Line)
	go func() {
		defer close(lines)
		in := bufio.NewReaderSize(r, 32<<10)
		for {
			data, tooLong, err := readLine(in, limit)
			data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
			if len(data) > 0 {
				select {
				case lines <- parseLine(data, tooLong, limit):
				case <-ctx.Done():
					return
				}
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

// readLine keeps just the start of a line that is too long. It joins the chunks once,
// since growing one slice would allocate five times a long line's size.
func readLine(in *bufio.Reader, limit int) (line []byte, tooLong bool, err error) {
	const kept = 1024
	var chunks [][]byte
	for size := 0; ; {
		chunk, err := in.ReadSlice('\n')
		size += len(chunk)
		if size-len("\r\n") > limit {
			chunks, chunk, tooLong = [][]byte{chunks[0]}, nil, true
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			chunks = append(chunks, bytes.Clone(chunk))
			continue
		}
		line = bytes.Join(append(chunks, chunk), nil)
		if tooLong || len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > limit {
			return bytes.Clone(line[:kept]), true, err
		}
		return line, false, err
	}
}

func parseBatch(data []byte) (lines []Line) {
	var members []json.RawMessage
	if data[0] != '[' || json.Unmarshal(data, &members) != nil {
		return nil
	}
	for _, member := range members {
		m, fault := Parse(member)
		lines = append(lines, Line{Message: m, Fault: fault})
	}
	return lines
}

// leadingID finds an id that comes before any nested value.
var leadingID = regexp.MustCompile(`^\{[^{\[]*?"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[\w.:-]*")\s*,`)

func parseLine(data []byte, tooLong bool, limit int) Line {
	if !tooLong {
		m, fault := Parse(data)
		return Line{Message: m, Fault: fault, Batch: parseBatch(data)}
	}
	line := Line{Fault: Errorf(InvalidRequest, "the message is longer than the limit of %d MiB", limit>>20)}
	if id := leadingID.FindSubmatch(data); id != nil {
		line.ID = id[1]
		if bytes.Contains(data, []byte(`"result"`)) && !bytes.Contains(data, []byte(`"method"`)) {
			// The peer's answer is what is too long: fail the request that waits for it.
			return Line{Message: Response(line.ID, nil, line.Fault)}
		}
	}
	return line
}
