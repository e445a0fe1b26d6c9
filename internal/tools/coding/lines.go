package coding

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// numberEnd parts a line's number from its text. A tab or a space could pass for indent.
const numberEnd = "→"

// numbered matches a text that starts with a line as the model was shown it.
var numbered = plaintext.LazyRegexp(`^\s*\d+` + numberEnd)

func countLines(text string) int { return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1 }

// readLines returns numbered lines, and a note that names the whole by its length. It holds
// no more than it returns, however long the file or its lines. It leaves room for its
// note, so that its result is not cut again.
func readLines(ctx context.Context, r io.Reader, in readInput, length string) (string, error) {
	const most, room = maxLines - 4, maxBytes - 300
	first, limit := max(in.Offset, 1), min(cmp.Or(max(in.Limit, 0), most), most)
	source := bufio.NewReaderSize(r, 64<<10)
	var out []byte
	line, column, whole := 1, 0, 0 // whole is where out's last whole line ends
	upToWhole := func() string {
		return fmt.Sprintf("%s[Lines %d to %d of %s. For more, use offset %d.]", out[:whole], first, line-1, length, line)
	}
	for ctx.Err() == nil {
		chunk, err := source.ReadSlice('\n')
		if line == first+limit && len(chunk) > 0 {
			return upToWhole(), nil
		}
		if line >= first && column == 0 && len(chunk) > 0 {
			out = fmt.Appendf(out, "%d%s", line, numberEnd)
		}
		if line == first {
			out = append(out, chunk[min(max(in.Skip-column, 0), len(chunk)):]...)
		} else if line > first {
			out = append(out, chunk...)
		}
		column += len(chunk)
		switch last := line - 1 + min(column, 1); {
		case len(out) > room && whole > 0:
			return upToWhole(), nil
		case len(out) > room:
			out = out[:plaintext.Boundary(out, room)]
			shown := len(out) - len(strconv.Itoa(line)+numberEnd)
			return fmt.Sprintf("%s\n[Line %d goes on. For more, use offset %[2]d and skip %d.]", out, line, max(in.Skip, 0)+shown), nil
		case err == nil:
			line, column, whole = line+1, 0, len(out)
		case errors.Is(err, io.EOF) && len(out) == 0:
			return "", fmt.Errorf("the file ends before that: it has %d lines", last)
		case errors.Is(err, io.EOF):
			return fmt.Sprintf("%s\n[Lines %d to %d of %[3]d.]", bytes.TrimSuffix(out, []byte("\n")), first, last), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return "", err
		}
	}
	return "", ctx.Err()
}
