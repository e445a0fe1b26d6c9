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

// said holds the sections that the model has got, by the headings above them.
// The same words under other headings may mean something else, and so are no repeat.
type said map[string][]saying

// A saying is the body of a section, as [paragraphs] gives it, with its source.
type saying struct {
	source
	paragraphs []string
}

// A source is a file. Those of one level, such as one folder's, have the same precedence.
type source struct{ path, level string }

// fork returns a copy that can be added to.
func (s said) fork() said {
	forked := said{}
	maps.Copy(forked, s)
	return forked
}

// add returns what is new of a text, and counts it as said.
func (s said) add(text string, from source) string {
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
		body, isNew := withoutRepeats(current.body, from, before[key])
		if !isNew {
			continue
		}
		s[key] = append(slices.Clip(s[key]), saying{from, paragraphs(current.body)})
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
			key += strings.Join(strings.Fields(h.heading), " ") + "\n"
		}
	}
	return key
}

// continuesText starts a paragraph that makes no sense without the one before: a list, a table, a quote or code.
var continuesText = plaintext.LazyRegexp("^([-*+] |\\d+[.)] |[|>]|```|~~~)")

// withoutRepeats takes an earlier body off the start of a body, and reports whether anything is left to say.
func withoutRepeats(body string, from source, earlier []saying) (_ string, isNew bool) {
	own := paragraphs(body)
	for i, old := range slices.Backward(earlier) {
		shared := min(len(own), len(old.paragraphs))
		if !slices.Equal(own[:shared], old.paragraphs[:shared]) || shared == 0 && len(own) > 0 {
			continue
		}
		// A file of a higher level may say again what one in between has overruled.
		isOverruled := shared > 0 && old.level != from.level && slices.ContainsFunc(earlier[i+1:], func(s saying) bool { return s.level != old.level })
		switch rest := afterParagraphs(body, shared); {
		case shared < len(own) && (continuesText().MatchString(own[shared]) || strings.Count(strings.Join(own[:shared], "\n"), "```")%2 == 1):
		case isOverruled:
			return "What " + old.path + " says here holds.\n\n" + rest, true
		default:
			return rest, shared < len(own)
		}
	}
	return body, true
}

var paragraph = plaintext.LazyRegexp(`(?m)(?:^.*[^\s\p{Zs}].*\n?)+`)

// paragraphs returns those of a text, with their spaces made alike.
func paragraphs(text string) (all []string) {
	for _, p := range paragraph().FindAllString(text, -1) {
		all = append(all, strings.Join(strings.Fields(p), " "))
	}
	return all
}

// afterParagraphs returns what follows the first n paragraphs of a text.
func afterParagraphs(text string, n int) string {
	if found := paragraph().FindAllStringIndex(text, n+1); len(found) > n {
		return text[found[n][0]:]
	}
	return ""
}
