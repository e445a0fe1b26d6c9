package permission

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/plaintext"
)

// grant returns the rule that "always" adds for a command, or the zero rule.
func (c command) grant() Rule {
	if c.innermost().runsItsInput() {
		return Rule{} // the same words would run any code
	}
	if n, ok := c.prefix(); ok && !c.hazardIn(c.argv) {
		return c.ruleFor(prefixRule, n)
	}
	return c.ruleFor(exactRule, len(c.argv))
}

// innermost returns what c runs in the end, through any launchers.
func (c command) innermost() command {
	if inner, ok := c.launches(); ok {
		return inner.innermost()
	}
	return c
}

// runsItsInput reports whether c is an interpreter that reads its code from stdin.
func (c command) runsItsInput() bool {
	return slices.Contains(interpreters, toolName(c.argv[0])) && (len(c.argv) == 1 || c.argv[1].text == "-")
}

// prefix returns how many of c's words say what it does, or false if any further word could change that.
func (c command) prefix() (n int, ok bool) {
	name := toolName(c.argv[0])
	if inner, sure := c.launches(); sure {
		if name == "python" && !slices.Contains(slices.Concat(testers, suites), inner.argv[0].text) {
			return 0, false // a module such as timeit runs its arguments
		}
		n, ok = inner.prefix()
		return len(c.argv) - len(inner.argv) + n, ok
	}
	switch {
	case slices.Contains(slices.Concat(readers, writers, wordOnly), program(c.argv[0])), slices.Contains(testers, name):
		return 1, true
	case c.findsProgram() && c.argv[1].text != "-p":
		return 2, true
	case c.isLauncher(), takesAnything(name):
		return 0, false
	case slices.Contains(suites, name):
		return c.suitePrefix(name)
	}
	return len(c.argv), true
}

// takesAnything reports whether the name of a program alone says nothing of what it will do.
func takesAnything(name string) bool {
	_, wraps := wrappers[name]
	return wraps || slices.Contains(slices.Concat(interpreters, exactOnly, unreadable), name)
}

var (
	// quietFlags are the options without a value that people put before a build's target.
	quietFlags = map[string][]string{
		"gradle": strings.Fields("-q --quiet -i --info --offline --no-daemon --stacktrace --continue --console=plain"),
		"mvn":    strings.Fields("-q --quiet -B --batch-mode -o --offline -e -ntp --no-transfer-progress"),
	}
	gradleTask = plaintext.LazyRegexp(`^:\w[\w:-]*$`)
)

func (c command) suitePrefix(name string) (n int, ok bool) {
	at := 1
	for at < len(c.argv) && slices.Contains(quietFlags[name], c.argv[at].text) {
		at++
	}
	if at == len(c.argv) {
		return 0, false
	}
	verb := c.argv[at].text
	if !subcommand().MatchString(verb) && (name != "gradle" || !gradleTask().MatchString(verb)) {
		return 0, false
	}
	if slices.Contains(groups, verb) {
		if at++; at == len(c.argv) || strings.HasPrefix(c.argv[at].text, "-") {
			return 0, false
		}
	}
	// As in "yarn node" and "yarn run node".
	runsAnyCode := slices.Contains([]string{"yarn", "pnpm", "bun"}, name) && slices.Contains(interpreters, toolName(c.argv[at]))
	return at + 1, !runsAnyCode
}

// ruleFor returns the rule for a command's first n words, or the zero rule.
func (c command) ruleFor(kind ruleKind, n int) Rule {
	var quoted []string
	for _, w := range slices.Concat(c.env, c.argv[:n]) {
		text, err := syntax.Quote(w.text, syntax.LangPOSIX)
		if w.glob {
			kind, text = exactRule, w.text // it is granted as a pattern, if it reads back as the same one
		} else if w.unknown || err != nil {
			return Rule{}
		}
		quoted = append(quoted, text)
	}
	if r := (Rule{kind: kind, pattern: strings.Join(quoted, " ")}); r.allows(c) {
		return r
	}
	return Rule{}
}

// ParseGrants is [Parse] for what "always" has stored.
// A stored prefix may end at an interpreter or a launcher, although the yes was to one command.
// Such a grant covers only Python's test and check modules.
func ParseGrants(stored []string) (rules []Rule) {
	for _, r := range Parse(stored) {
		last, open := r.endsOpen()
		if !open {
			rules = append(rules, r)
		} else if last == "python" {
			for _, module := range testers {
				rules = append(rules, Rule{kind: prefixRule, pattern: r.pattern + " -m " + module})
			}
		}
	}
	return rules
}

// endsOpen reports whether a prefix leaves open what runs, and returns the tool that it ends with.
func (r Rule) endsOpen() (last string, open bool) {
	if r.kind != prefixRule {
		return "", false
	}
	words := r.words()
	start := slices.IndexFunc(words, func(w word) bool { return !assignment().MatchString(w.text) })
	if start < 0 {
		return "", false
	}
	c := command{argv: words[start:]}.innermost()
	last = toolName(c.argv[0])
	return last, c.isLauncher() || c.runsItsInput() || len(c.argv) == 1 && takesAnything(last)
}
