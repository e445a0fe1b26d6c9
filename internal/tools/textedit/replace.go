package textedit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// Replace replaces old, which must occur exactly once in text unless all is set. It returns the new text
// and how many places it changed.
//
// old is first matched exactly but for line ends. Failing that, trailing space is ignored, then
// typographic punctuation, and then the indent. In an encoding that is not certain, an edit that could
// garble the text is refused.
func (e Encoding) Replace(ctx context.Context, text, old, replacement string, all bool) (string, int, error) {
	if old == "" {
		return "", 0, errors.New("old_string is empty; to make or replace a whole file, use write")
	}
	if old == replacement {
		return "", 0, errors.New("old_string and new_string are the same")
	}
	spans, shifted := find(ctx, text, old)
	switch {
	case ctx.Err() != nil: // the search was cut short
		return "", 0, ctx.Err()
	case len(spans) == 0:
		return "", 0, Missing("old_string", text, old)
	case len(spans) > 1 && !all:
		return "", 0, ambiguous(text, spans)
	}
	if err := e.checkSpans(text, spans); err != nil {
		return "", 0, err
	}
	var out strings.Builder
	done, count := 0, 0
	eol, lineEnd := "", 0 // one line of a minified file may hold all the spans
	for _, s := range spans {
		if ctx.Err() != nil {
			return "", 0, ctx.Err()
		}
		if s.start < done {
			continue // it overlaps the one before
		}
		if s.start >= lineEnd {
			eol, lineEnd = eolNear(text, s.start)
		}
		found := text[s.start:s.end]
		rewritten := rewrite(found, old, replacement, eol, shifted)
		if err := e.CheckChange(found, rewritten); err != nil {
			return "", 0, err
		}
		out.WriteString(text[done:s.start])
		out.WriteString(rewritten)
		done, count = s.end, count+1
	}
	out.WriteString(text[done:])
	if out.String() == text {
		return "", 0, errors.New("the edit would change nothing: the file has that text already, and keeps its own line ends")
	}
	return out.String(), count, nil
}

// rewrite returns the replacement with the file's own line ends and indent. A line that the edit leaves
// unchanged keeps the bytes that the file has for it.
func rewrite(found, old, replacement, eol string, shifted bool) string {
	foundLines := strings.SplitAfter(found, "\n")
	oldLines, newLines := plainLines(old), plainLines(replacement)
	var from, to string
	if shifted {
		from, to = commonIndent(oldLines), commonIndent(foundLines)
	}
	var out strings.Builder
	next := 0 // the first line of old that has not been passed
	for _, line := range newLines {
		if i := slices.Index(oldLines[next:], line); i >= 0 && len(foundLines) == len(oldLines) {
			out.WriteString(foundLines[next+i])
			next += i + 1
			continue
		}
		body, ends := cutEOL(line)
		out.WriteString(reindent(body, from, to))
		if ends != "" {
			_, own := cutEOL(foundLines[min(next, len(foundLines)-1)])
			out.WriteString(cmp.Or(own, eol))
		}
		if len(newLines) == len(oldLines) && next < len(oldLines) {
			next++ // it replaces that line
		}
	}
	return out.String()
}

func plainLines(text string) []string {
	return strings.SplitAfter(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func reindent(line, from, to string) string {
	if strings.TrimSpace(line) == "" {
		return line
	}
	for !strings.HasPrefix(line, from) { // it is indented less than all of old
		from, to = from[:len(from)-1], to[:max(len(to)-1, 0)]
	}
	return to + line[len(from):]
}

// eolNear returns how the line at an offset ends, or else the one before. It also returns the offset after that line.
func eolNear(text string, at int) (eol string, lineEnd int) {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		lineEnd = at + i + 1
		_, eol = cutEOL(text[:lineEnd])
		return eol, lineEnd
	}
	_, eol = cutEOL(text[:lineStart(text, at)])
	return cmp.Or(eol, "\n"), len(text)
}

// LikeLines converts a new text to CRLF if every line of the text that it replaces ends so.
func LikeLines(text, like string) string {
	if n := strings.Count(like, "\n"); n > 0 && n == strings.Count(like, "\r\n") && !strings.Contains(text, "\r\n") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

// Changed returns the lines in which two texts differ, with a few around them,
// and the number of the first line that differs.
func Changed(before, after string) (was, is string, line int) {
	const around = 3
	a, b := strings.SplitAfter(before, "\n"), strings.SplitAfter(after, "\n")
	head, tail := 0, 0
	for head < min(len(a), len(b))-1 && a[head] == b[head] {
		head++
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	from, cut := max(head-around, 0), max(tail-around, 0)
	return strings.Join(a[from:len(a)-cut], ""), strings.Join(b[from:len(b)-cut], ""), head + 1
}
