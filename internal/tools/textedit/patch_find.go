package textedit

import (
	"cmp"
	"fmt"
	"strings"
)

// lineNormalizers each remove differences that a match ignores, the strictest first.
var lineNormalizers = [...]func(string) string{
	func(line string) string { return line },
	func(line string) string { return strings.TrimRight(line, " \t") },
	PlainPunctuation,
	func(line string) string { return PlainPunctuation(strings.TrimSpace(line)) },
}

// A hunkMatch is the lines at which a hunk could start, from 0 and in order.
type hunkMatch struct {
	places []int
	exact  bool
}

// find returns the line at which a hunk starts. Of several places it takes the first only
// if the later hunks rule out the others.
func (t *patchTarget) find(h Hunk, later []Hunk, strict bool) (int, error) {
	m, err := t.match(h, t.next)
	switch {
	case err != nil:
		return 0, err
	case strict && (!m.exact || len(m.places) > 1):
		return 0, ErrNotExact
	case len(m.places) > 1 && (t.fit(later, m.places[1]+len(h.oldLines())) || !t.fit(later, m.places[0]+len(h.oldLines()))):
		return 0, fmt.Errorf("it fits %d places. Give more lines of context, or name the enclosing function or class after @@.%s",
			len(m.places), QuotePlaces(t.text, m.places))
	}
	return m.places[0], nil
}

// fit reports whether all the hunks can be placed at or after a line.
func (t *patchTarget) fit(hunks []Hunk, from int) bool {
	for _, h := range hunks {
		m, err := t.match(h, from)
		if err != nil {
			return false
		}
		from = m.places[0] + len(h.oldLines())
	}
	return true
}

// match returns a hunk's places from a line on. It fails if there is none.
func (t *patchTarget) match(h Hunk, from int) (hunkMatch, error) {
	if err := t.ctx.Err(); err != nil {
		return hunkMatch{}, err
	}
	old := h.oldLines()
	anchors, missing := t.findAnchors(h.Anchors)
	if old == nil {
		return t.matchInsertion(h, anchors, missing, from)
	}
	if h.AtEnd {
		from = max(from, len(t.lines)-len(old))
	}
	for _, in := range t.regions(anchors) {
		m := t.matchLines(old, func(at int) bool { return at >= from && in(at) })
		if missing != "" && len(m.places) != 1 { // a wrong anchor is tolerated only if the lines match in one place
			return hunkMatch{}, fmt.Errorf("the line %q after @@ is not in the file, and the hunk's own lines are in %d places", missing, len(m.places))
		}
		if m.places != nil {
			return m, nil
		}
	}
	if err := t.ctx.Err(); err != nil {
		return hunkMatch{}, err
	}
	if elsewhere := t.matchLines(old, anywhere).places; elsewhere != nil {
		return hunkMatch{}, fmt.Errorf("its lines are at line %d, which is not below its @@ line and the hunks before, or not at the end as it says", elsewhere[0]+1)
	}
	return hunkMatch{}, Missing("its context", t.text, strings.Join(old, "\n"))
}

// matchInsertion places a hunk that only adds lines: below its anchor, or else at the end.
func (t *patchTarget) matchInsertion(h Hunk, anchors []int, missing string, from int) (hunkMatch, error) {
	m := hunkMatch{exact: true}
	if missing == "" && (anchors == nil || h.AtEnd) {
		m.places = []int{len(t.lines)}
		return m, nil
	}
	for _, at := range anchors {
		if at >= from {
			m.places = append(m.places, at+1)
		}
	}
	if m.places == nil {
		return m, fmt.Errorf("the line %q after @@ is not in the file, below the hunks before", cmp.Or(missing, h.Anchors[len(h.Anchors)-1]))
	}
	return m, nil
}

// matchLines returns where old starts in a region, at the first leniency at which it does.
func (t *patchTarget) matchLines(old []string, in region) hunkMatch {
	for i, plain := range lineNormalizers {
		if t.ctx.Err() != nil {
			break
		}
		if t.folded[i] == nil {
			t.folded[i] = mapLines(t.lines, plain)
		}
		have, want := t.folded[i], mapLines(old, plain)
		var places []int
		for at := range runsOf(have, want) {
			if in(at) {
				places = append(places, at)
			}
		}
		if places != nil {
			return hunkMatch{places: places, exact: i == 0}
		}
	}
	return hunkMatch{}
}

func mapLines(lines []string, change func(string) string) []string {
	changed := make([]string, len(lines))
	for i, line := range lines {
		changed[i] = change(line)
	}
	return changed
}
