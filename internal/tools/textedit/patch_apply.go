package textedit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrNotExact is wrapped by an error of [ApplyHunks] that would not occur without strict.
var ErrNotExact = errors.New("it does not match exactly, in just one place")

// ApplyHunks returns text with the hunks applied in order. A hunk that could go in two places
// is refused. Context lines keep their bytes, and new lines get the indent and the line
// ends around them. With strict, each hunk must match exactly.
func ApplyHunks(ctx context.Context, text string, hunks []Hunk, strict bool) (string, error) {
	t := newTarget(ctx, text)
	for i, h := range hunks {
		at, err := t.find(h, hunks[i+1:], strict)
		if ctx.Err() != nil { // the search was cut short
			return "", ctx.Err()
		}
		if err == nil {
			err = t.apply(h, at)
		}
		if err != nil {
			return "", fmt.Errorf("hunk %d: %w", i+1, err)
		}
	}
	t.copyTo(len(t.lines))
	if t.lacksLastEnd {
		return strings.TrimSuffix(strings.TrimSuffix(t.out.String(), "\n"), "\r"), nil
	}
	return t.out.String(), nil
}

// A patchTarget is a text that is being patched from its top down.
type patchTarget struct {
	// ctx ends the search, which can take long in a file of many like lines.
	ctx          context.Context
	text         string
	lines, ends  []string
	lacksLastEnd bool
	// folded caches the lines as each normalizer returns them.
	folded [len(lineNormalizers)][]string

	out  strings.Builder
	next int // the first line that is not in out
}

func newTarget(ctx context.Context, text string) *patchTarget {
	t := &patchTarget{ctx: ctx, text: text}
	for line := range strings.Lines(text) {
		body, hasEnd := strings.CutSuffix(line, "\n")
		if hasEnd {
			body = strings.TrimSuffix(body, "\r")
		}
		t.lacksLastEnd = !hasEnd
		t.lines, t.ends = append(t.lines, body), append(t.ends, cmp.Or(line[len(body):], t.endNear(len(t.ends))))
	}
	return t
}

func (t *patchTarget) endNear(line int) string {
	if len(t.ends) == 0 {
		return "\n"
	}
	return t.ends[min(line, len(t.ends)-1)]
}

func (t *patchTarget) copyTo(line int) {
	for ; t.next < line; t.next++ {
		t.out.WriteString(t.lines[t.next] + t.ends[t.next])
	}
}

func (t *patchTarget) apply(h Hunk, at int) error {
	old := h.oldLines()
	indents, ok := newIndentMap(old, t.lines[at:at+len(old)])
	if !ok {
		return t.errIndent(at, "its lines are nested otherwise than the file's")
	}
	t.copyTo(at)
	for _, line := range h.Lines {
		switch line.Mark {
		case '+':
			text, ok := indents.apply(line.Text)
			if !ok {
				return t.errIndent(at, fmt.Sprintf("its indent is not the file's, so that of the new line %q is unclear", line.Text))
			}
			t.out.WriteString(text + t.endNear(max(t.next-1, 0)))
		case '-':
			t.next++
		default:
			t.copyTo(t.next + 1)
		}
	}
	return nil
}
