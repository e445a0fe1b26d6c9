package textedit

import (
	"context"
	"strings"
	"unicode/utf8"
)

// A span is a range of bytes of the file's text.
type span struct{ start, end int }

// A leniency says which differences a match ignores. Each includes those before it.
type leniency int

const (
	lineEnds leniency = iota
	trailingSpace
	punctuation
)

// find returns the matches at the first leniency that has any. shifted is set
// if they are whole lines whose indent differs.
func find(ctx context.Context, text, old string) (spans []span, shifted bool) {
	for l := lineEnds; l <= punctuation; l++ {
		spans = findFolded(ctx, text, old, l)
		if len(spans) > 0 {
			break
		}
	}
	if len(spans) == 0 {
		return findShifted(ctx, text, old), true
	}
	// An indented line also matches inside a deeper indent. That counts as a shift too, or the lines that
	// the edit adds would be indented too little.
	if s := spans[0]; len(spans) == 1 && strings.IndexAny(old, " \t") == 0 && s.start > lineStart(text, s.start) {
		for _, line := range findShifted(ctx, text, old) {
			if line.start == lineStart(text, s.start) {
				return []span{line}, true
			}
		}
	}
	return spans, false
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// findFolded also returns matches that overlap: they make an edit ambiguous too.
func findFolded(ctx context.Context, text, old string, l leniency) (spans []span) {
	hay, origin := fold(text, l)
	needle, _ := fold(old, l)
	if strings.TrimSpace(needle) == "" && (l > lineEnds || needle == "") {
		return nil
	}
	// Trailing space in old matches either the end of a line, or the same space in the text.
	toLineEnd := l >= trailingSpace && strings.TrimRight(old, " \t") != old
	for at := 0; ; at++ {
		i := strings.Index(hay[at:], needle)
		if i < 0 || ctx.Err() != nil {
			return spans
		}
		at += i
		after := at + len(needle)
		splitsEllipsis := at > 0 && origin[at-1] == origin[at] || origin[after-1] == origin[after]
		if splitsEllipsis || toLineEnd && after < len(hay) && hay[after] != '\n' {
			continue
		}
		s := span{int(origin[at]), int(origin[after])}
		if strings.IndexAny(old, "\r\n") == 0 { // the space before belongs to another line
			s.start = pastSpace(text, s.start)
		}
		if toLineEnd {
			s.end = pastSpace(text, s.end)
		}
		spans = append(spans, s)
	}
}

func pastSpace(text string, at int) int { return len(text) - len(strings.TrimLeft(text[at:], " \t")) }

var plainPunctuation = map[rune]string{
	'‘': "'", '’': "'", '‚': "'", '‛': "'", '′': "'", '“': `"`, '”': `"`, '„': `"`, '‟': `"`, '″': `"`,
	'‐': "-", '‑': "-", '‒': "-", '–': "-", '—': "-", '―': "-", '−': "-", '…': "...",
	'\u00a0': " ", '\u2002': " ", '\u2003': " ", '\u2009': " ", '\u202f': " ",
}

// fold returns text without what the leniency ignores. It also returns the offset in text of each of its
// bytes, and of its end. What is dropped before a line feed belongs to that line feed.
func fold(text string, l leniency) (string, []int32) {
	var folded strings.Builder
	origin := make([]int32, 0, len(text)+1)
	put := func(s string, at int) {
		folded.WriteString(s)
		for range len(s) {
			origin = append(origin, int32(at))
		}
	}
	base, end := 0, 0
	for line := range strings.Lines(text) {
		body, eol := cutEOL(line)
		if l >= trailingSpace {
			body = strings.TrimRight(body, " \t")
		}
		for i := 0; i < len(body); {
			r, size := utf8.DecodeRuneInString(body[i:])
			piece := body[i : i+size]
			if l >= punctuation && size > 1 && plainPunctuation[r] != "" {
				piece = plainPunctuation[r]
			}
			put(piece, base+i)
			i += size
		}
		end = base + len(body)
		if eol != "" {
			put("\n", end)
			end = base + len(line)
		}
		base += len(line)
	}
	return folded.String(), append(origin, int32(end))
}

func cutEOL(line string) (body, eol string) {
	body, ok := strings.CutSuffix(line, "\n")
	if ok {
		body = strings.TrimSuffix(body, "\r")
	}
	return body, line[len(body):]
}

// findShifted finds old's lines with another indent in front of all of them.
func findShifted(ctx context.Context, text, old string) (spans []span) {
	hay, origin := fold(text, punctuation)
	needle, _ := fold(old, punctuation)
	withEOL := strings.HasSuffix(needle, "\n")
	want, have := strings.Split(strings.TrimSuffix(needle, "\n"), "\n"), strings.Split(hay, "\n")
	if strings.TrimSpace(needle) == "" {
		return nil
	}
	wantIndent, at, passed := commonIndent(want), 0, 0 // at is the offset of have[passed]
	for i := range runsOf(mapLines(have, strings.TrimSpace), mapLines(want, strings.TrimSpace)) {
		if ctx.Err() != nil {
			break
		}
		for ; passed < i; passed++ {
			at += len(have[passed]) + 1
		}
		window := have[i : i+len(want)]
		indent, end, same := commonIndent(window), at-1, true
		for j, line := range window {
			same, end = same && strings.TrimPrefix(line, indent) == strings.TrimPrefix(want[j], wantIndent), end+len(line)+1
		}
		if withEOL {
			end++
		}
		if same && end <= len(hay) {
			spans = append(spans, span{int(origin[at]), int(origin[end])})
		}
	}
	return spans
}

func commonIndent(lines []string) (common string) {
	first := true
	for _, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if first {
			common, first = indentOf(line), false
		}
		for !strings.HasPrefix(line, common) {
			common = common[:len(common)-1]
		}
	}
	return common
}
