package runner

import (
	"bytes"
	"regexp"
	"slices"
)

const (
	// maxMatches is how many of the newest matches a status holds, and maxMatchLine how much of each.
	maxMatches, maxMatchLine = 16, 1 << 10
	// maxLine is the length from which a line without an end is searched in parts.
	maxLine = 64 << 10
)

// A Match is a line of output that fits [Spec.Watch]. It is a stored format.
type Match struct {
	// Offset is where the line starts in the output.
	Offset int64 `json:"offset"`
	// Line is its start, as it was printed. It ends in a newline only if it is whole.
	Line []byte `json:"line"`
}

// A Matcher searches output for the lines that fit a pattern. It ignores colours and other escapes,
// and takes each frame of a progress bar for a line.
type Matcher struct {
	pattern, escapes *regexp.Regexp
	matches          []Match

	// open is the line that has no end yet, which starts at offset. openMatched is set if it has
	// matched already, as a prompt does.
	open        []byte
	offset      int64
	openMatched bool
}

// NewMatcher returns a matcher for the output from an offset on.
func NewMatcher(pattern string, offset int64) (*Matcher, error) {
	compiled, err := regexp.Compile(pattern)
	escapes := regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-~])`)
	return &Matcher{pattern: compiled, escapes: escapes, offset: offset}, err
}

// Search takes the next bytes of the output.
func (m *Matcher) Search(output []byte) {
	for len(output) > 0 {
		end := bytes.IndexAny(output, "\r\n") + 1
		isWhole := end > 0
		if !isWhole {
			end = len(output)
		}
		m.open, output = append(m.open, output[:end]...), output[end:]
		m.searchOpenLine()
		if isWhole || len(m.open) > maxLine {
			m.offset += int64(len(m.open))
			m.open, m.openMatched = m.open[:0], false
		}
	}
}

func (m *Matcher) searchOpenLine() {
	text := bytes.TrimRight(m.open, "\r\n")
	if bytes.IndexByte(text, '\x1b') >= 0 {
		text = m.escapes.ReplaceAll(text, nil)
	}
	if m.openMatched || !m.pattern.Match(text) {
		return
	}
	m.openMatched = true
	if len(m.matches) == maxMatches {
		m.matches = slices.Delete(m.matches, 0, 1)
	}
	m.matches = append(m.matches, Match{m.offset, bytes.Clone(m.open[:min(len(m.open), maxMatchLine)])})
}

// Matches returns the newest matches, the oldest first.
func (m *Matcher) Matches() []Match { return slices.Clone(m.matches) }
