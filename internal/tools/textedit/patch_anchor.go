package textedit

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A region says whether a line is one of those that are searched.
type region func(line int) bool

func anywhere(int) bool { return true }

// regions returns where to look for what follows one of the anchor lines, the nearest
// first: at the anchors, in their blocks, and anywhere below.
func (t *patchTarget) regions(anchors []int) []region {
	if anchors == nil {
		return []region{anywhere}
	}
	adjacent, inBlock := make([]bool, len(t.lines)+1), make([]bool, len(t.lines))
	marked, paragraphEnd := 0, 0 // the anchors are in order, and many may share a paragraph
	for _, at := range anchors {
		if t.ctx.Err() != nil {
			break
		}
		end, nested := t.block(at)
		if !nested { // then it heads the rest of its paragraph
			for paragraphEnd = max(paragraphEnd, at+1); paragraphEnd < len(t.lines) && !isBlank(t.lines[paragraphEnd]); {
				paragraphEnd++
			}
			end = paragraphEnd
		}
		adjacent[at] = true // a hunk may repeat its anchor as its first line
		adjacent[at+1] = adjacent[at+1] || !nested
		for marked = max(marked, at); marked < end; marked++ {
			inBlock[marked] = true
		}
	}
	return []region{
		func(line int) bool { return adjacent[line] },
		func(line int) bool { return inBlock[line] },
		func(line int) bool { return line >= anchors[0] },
	}
}

// block returns the line after the block that head starts. That is the lines indented below it, with their
// brackets. nested is set if there are any.
func (t *patchTarget) block(head int) (end int, nested bool) {
	depth := len(indentOf(t.lines[head]))
	for end = head + 1; end < len(t.lines); end++ {
		line := t.lines[end]
		if isBlank(line) {
			continue
		}
		indent := len(indentOf(line))
		if indent < depth || indent == depth && !strings.ContainsRune("{})]", rune(line[indent])) {
			break
		}
		nested = nested || indent > depth
	}
	return end, nested
}

// findAnchors returns the lines that the last anchor may be, each found from the one
// before. If an anchor is not in the file, it returns that.
func (t *patchTarget) findAnchors(anchors []string) (lines []int, missing string) {
	for _, anchor := range anchors {
		lines = t.findAnchor(anchor, t.regions(lines))
		if lines == nil || t.ctx.Err() != nil {
			return nil, anchor
		}
	}
	return lines, ""
}

// anchorTests say whether a line is the one that an anchor names, the strictest first.
// An anchor may be only the start of a line, as in "func main".
var anchorTests = []func(line, anchor string) bool{
	func(line, anchor string) bool { return line == anchor },
	startsWithWords,
	strings.HasPrefix,
	func(line, anchor string) bool {
		return PlainPunctuation(line) == PlainPunctuation(anchor)
	},
}

func startsWithWords(line, words string) bool {
	rest, ok := strings.CutPrefix(line, words)
	next, _ := utf8.DecodeRuneInString(rest)
	return ok && next != '_' && !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

func (t *patchTarget) findAnchor(anchor string, regions []region) (lines []int) {
	for _, in := range regions {
		for _, names := range anchorTests {
			for at, line := range t.lines {
				if in(at) && names(strings.TrimSpace(line), anchor) {
					lines = append(lines, at)
				}
			}
			if lines != nil {
				return lines
			}
		}
	}
	return nil
}
