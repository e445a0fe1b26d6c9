package runner

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
)

// An Output is the start of a command's output and its tail, with a line between them
// that says how much is left out. It must be closed.
type Output struct {
	*io.SectionReader
	// Unbroken is how many bytes come before that line, or the whole size if there is no such line.
	Unbroken int64
	log      *os.File // nil if there is none
}

// OpenOutput returns the output as of a status, with up to head bytes before its tail.
func (r *Run) OpenOutput(status Status, head int64) *Output {
	o, parts := new(Output), joined{rest: status.Tail}
	beforeTail := status.Size - int64(len(status.Tail))
	if log, err := os.Open(r.LogPath()); err == nil { // what is missing is counted below
		if info, err := log.Stat(); err == nil {
			parts.first, parts.split = log, min(head, beforeTail, info.Size())
		}
		o.log = log
	}
	o.Unbroken = status.Size
	if gap := beforeTail - parts.split; gap > 0 {
		o.Unbroken, parts.rest = parts.split, append(fmt.Appendf(nil, "\n[… %d bytes left out …]\n", gap), status.Tail...)
	}
	o.SectionReader = io.NewSectionReader(parts, 0, parts.split+int64(len(parts.rest)))
	return o
}

// Close closes the log.
func (o *Output) Close() error {
	if o.log == nil {
		return nil
	}
	return o.log.Close()
}

// joined reads as the first split bytes of first, followed by rest.
type joined struct {
	first io.ReaderAt
	split int64
	rest  []byte
}

func (j joined) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < j.split {
		if n, err = j.first.ReadAt(p[:min(int64(len(p)), j.split-offset)], offset); err != nil || n == len(p) {
			return n, err
		}
	}
	more, err := bytes.NewReader(j.rest).ReadAt(p[n:], offset+int64(n)-j.split)
	return n + more, err
}

// Output returns all of [Run.OpenOutput], as valid UTF-8.
func (r *Run) Output(status Status, head int64) string {
	output := r.OpenOutput(status, head)
	defer output.Close()
	data, _ := io.ReadAll(output) // a part is better than nothing
	return strings.ToValidUTF8(string(data), "\ufffd")
}
