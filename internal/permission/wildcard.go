package permission

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

var shellOperator = plaintext.LazyRegexp(`\s*([|&;<>]+)\s*`)

// matchesText reports whether a wildcard rule matches a command's text. One that ends in " *" also matches the bare command.
func (r Rule) matchesText(text string) bool {
	pattern := strings.Join(strings.Fields(r.pattern), " ")
	return matchWildcards(pattern, text) || matchWildcards(pattern, text+" ") && strings.HasSuffix(pattern, " *")
}

func matchWildcards(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

func joinWords(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}

// deniesText also knows a program by its path, and git behind its own options.
func (r Rule) deniesText(c command) bool {
	program := []word{{text: fileName(c.argv[0])}}
	spellings := [][]word{c.argv, slices.Concat(c.env, c.argv), slices.Concat(program, c.argv[1:]), slices.Concat(program, c.afterOptions())}
	return slices.ContainsFunc(spellings, func(words []word) bool { return r.matchesText(joinWords(words)) })
}

// deniesLine matches a rule against a line as it was typed. One such as "curl * | sh" may match a part of it.
func (r Rule) deniesLine(line string) bool {
	if r.kind != wildcardRule {
		return false
	}
	tight := func(text string) string {
		return shellOperator().ReplaceAllString(strings.Join(strings.Fields(text), " "), " $1 ")
	}
	if !shellOperator().MatchString(r.pattern) {
		return strings.ContainsAny(r.pattern, `"'$\`) && r.matchesText(tight(line)) // a command's words have lost those
	}
	return matchWildcards("* "+strings.TrimSuffix(strings.TrimSpace(tight(r.pattern)), " *")+" *", " "+tight(line)+" ")
}

// allowsText leaves out what could make a command do other than its text says.
func (r Rule) allowsText(c command) bool {
	return r.pattern == "*" || len(c.env) == 0 && !slices.ContainsFunc(c.argv, word.couldBeAny) && !c.hazardIn(c.argv) && r.matchesText(joinWords(c.argv))
}
