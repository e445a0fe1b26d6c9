package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// Teams that use several agents keep copies of one text, often under another title or with a part added.
// The model should pay for that text once.

// A section is a heading and the text up to the next one. That before the first heading has level 0.
type section struct {
	level         int
	heading, body string
}

var (
	headingLine = plaintext.LazyRegexp(`^(#{1,6})[ \t\xa0]`)
	// agentTitle is a title that says which agent the file is for, and not what it is about.
	agentTitle = plaintext.LazyRegexp(`(?i)^#(\W*(agents?|claude|code|codex|github|copilot|cursor|md|instructions|guidelines|rules|for))+\W*$`)
)

func sections(text string) []section {
	all := []section{{}}
	startsLine := true
	for _, s := range spans(text) {
		for line := range strings.Lines(s.text) {
			last := &all[len(all)-1]
			switch match := headingLine().FindStringSubmatch(line); {
			case startsLine && !s.code && match != nil:
				all = append(all, section{level: len(match[1]), heading: line})
			case !startsLine && last.body == "" && last.level > 0: // the heading goes on in or after inline code
				last.heading += line
			default:
				last.body += line
			}
			startsLine = strings.HasSuffix(line, "\n")
		}
	}
	return all
}

// said holds the bodies of the sections that the model has got, by the headings above them.
// The same words under other headings may mean something else, and so are no repeat.
type said map[string][]string

// fork returns a copy that can be added to.
func (s said) fork() said {
	forked := said{}
	maps.Copy(forked, s)
	return forked
}

// add returns what is new of a text, and counts it as said.
func (s said) add(text string) string {
	var (
		out     strings.Builder
		above   []section // the headings that lead to the current section
		written int       // how many of those are in out
	)
	before := s.fork() // a file may repeat itself
	for _, current := range sections(text) {
		above = slices.DeleteFunc(above, func(outer section) bool { return outer.level >= current.level })
		written = min(written, len(above))
		above = append(above, current)
		key := headingsKey(above)
		body, isNew := withoutRepeats(current.body, before[key])
		if !isNew {
			continue
		}
		s[key] = append(slices.Clip(s[key]), plainLines(current.body))
		for ; written < len(above); written++ {
			out.WriteString(above[written].heading)
			if written < len(above)-1 {
				out.WriteString("\n")
			}
		}
		out.WriteString(body)
	}
	return strings.TrimSpace(out.String())
}

func headingsKey(headings []section) (key string) {
	for _, h := range headings {
		if !agentTitle().MatchString(h.heading) {
			key += plainLines(h.heading)[1:]
		}
	}
	return key
}

// withoutRepeats takes the earlier bodies out of a body, as whole lines, and reports whether it adds anything to them.
func withoutRepeats(body string, earlier []string) (_ string, isNew bool) {
	lines := plainLines(body)
	for _, old := range earlier {
		if strings.Contains(old, lines) {
			return "", false
		}
		if rest, found := strings.CutPrefix(lines, old); found && old != "\n" {
			body, lines = lastLines(body, strings.Count(rest, "\n")), "\n"+rest
		}
	}
	return body, true
}

// plainLines returns the lines that are not blank, each between line ends, with their spaces made alike.
func plainLines(text string) string {
	var b strings.Builder
	b.WriteString("\n")
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			b.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return b.String()
}

// lastLines returns the end of a text that has n lines which are not blank.
func lastLines(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	start := len(lines)
	for ; n > 0; start-- {
		if strings.TrimSpace(lines[start-1]) != "" {
			n--
		}
	}
	return strings.Join(lines[start:], "")
}
