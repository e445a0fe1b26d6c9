package patch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/tools/textedit"
)

// ErrNotExact is the cause of an error of [Apply] that only strictness has caused.
var ErrNotExact = errors.New("it does not match exactly, in just one place")

// leniencies say which differences between two lines are overlooked, the fewest first.
var leniencies = []func(string) string{
	func(line string) string { return line },
	func(line string) string { return strings.TrimRight(line, " \t") },
	strings.TrimSpace,
	func(line string) string { return textedit.PlainPunctuation(strings.TrimSpace(line)) },
}

// Apply returns text with the hunks applied, each at its first match after the one before.
// Context lines keep their bytes, and new lines get the line ends around them. With strict,
// each hunk must match exactly, and in one place only.
func Apply(text string, hunks []Hunk, strict bool) (string, error) {
	t := newTarget(text)
	for i, h := range hunks {
		at, err := t.find(h, strict)
		if err != nil {
			return "", fmt.Errorf("hunk %d: %w", i+1, err)
		}
		t.apply(h, at)
	}
	t.copyTo(len(t.lines))
	if t.lacksLastEnd {
		return strings.TrimSuffix(strings.TrimSuffix(t.out.String(), "\n"), "\r"), nil
	}
	return t.out.String(), nil
}

// A target is a text that is being patched from its top down.
type target struct {
	text         string
	lines, ends  []string
	lacksLastEnd bool

	out  strings.Builder
	next int // the first line that is not in out
}

func newTarget(text string) *target {
	t := &target{text: text}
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

func (t *target) endNear(line int) string {
	if len(t.ends) == 0 {
		return "\n"
	}
	return t.ends[min(line, len(t.ends)-1)]
}

func (t *target) copyTo(line int) {
	for ; t.next < line; t.next++ {
		t.out.WriteString(t.lines[t.next] + t.ends[t.next])
	}
}

func (t *target) apply(h Hunk, at int) {
	t.copyTo(at)
	for _, line := range h.Lines {
		switch line.Mark {
		case '+':
			t.out.WriteString(line.Text + t.endNear(max(t.next-1, 0)))
		case '-':
			t.next++
		default:
			t.copyTo(t.next + 1)
		}
	}
}

// find returns the line at which a hunk starts.
func (t *target) find(h Hunk, strict bool) (int, error) {
	var old []string
	for _, line := range h.Lines {
		if line.Mark != '+' {
			old = append(old, line.Text)
		}
	}
	from, afterAnchors := t.next, len(t.lines)
	for _, anchor := range h.Anchors {
		at, found := t.findAnchor(anchor, from)
		if !found && old == nil {
			return 0, fmt.Errorf("the line %q after @@ is not in the file, below the hunks before", anchor)
		}
		if !found {
			return t.findAlone(old, anchor, strict)
		}
		from, afterAnchors = at, at+1 // the hunk may repeat the anchor as its first line
	}
	if old == nil && h.AtEnd {
		return len(t.lines), nil
	}
	if old == nil {
		return afterAnchors, nil
	}
	if h.AtEnd {
		from = max(from, len(t.lines)-len(old))
	}
	places, exact := t.matches(old, from)
	switch {
	case strict && (!exact || len(places) != 1):
		return 0, ErrNotExact
	case places != nil:
		return places[0], nil
	}
	if elsewhere, _ := t.matches(old, 0); elsewhere != nil {
		return 0, fmt.Errorf("its lines are at line %d, which is not below its @@ line and the hunks before, or not at the end as it says", elsewhere[0]+1)
	}
	return 0, textedit.Missing("its context", t.text, strings.Join(old, "\n"))
}

// findAlone places a hunk whose anchor is wrong, if its own lines leave no doubt.
func (t *target) findAlone(old []string, anchor string, strict bool) (int, error) {
	places, exact := t.matches(old, t.next)
	if len(places) == 1 && (exact || !strict) {
		return places[0], nil
	}
	return 0, fmt.Errorf("the line %q after @@ is not in the file, and the hunk's own lines are in %d places", anchor, len(places))
}

// findAnchor also takes the start of a line, as in "func main".
func (t *target) findAnchor(anchor string, from int) (int, bool) {
	if places, _ := t.matches([]string{anchor}, from); places != nil {
		return places[0], true
	}
	at := slices.IndexFunc(t.lines[from:], func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), anchor) })
	return from + at, at >= 0
}

// matches returns where old is from a line on, at the first leniency at which it is anywhere.
func (t *target) matches(old []string, from int) (places []int, exact bool) {
	for i, plain := range leniencies {
		for at := from; at+len(old) <= len(t.lines); at++ {
			if slices.EqualFunc(t.lines[at:at+len(old)], old, func(a, b string) bool { return plain(a) == plain(b) }) {
				places = append(places, at)
			}
		}
		if places != nil {
			return places, i == 0
		}
	}
	return nil, false
}
