package permission

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/paths"
)

// A Rule names calls, as KIND:PATTERN. Grants are stored in that form.
type Rule struct {
	kind    ruleKind
	pattern string
	// origin is set for a rule that was translated from another agent's, and names that.
	origin string
	// sparesPrograms is set if it binds only the file tools, and commands such as cat and sed.
	sparesPrograms bool
}

type ruleKind string

const (
	toolRule    ruleKind = "tool"    // a glob of tools' names
	readRule    ruleKind = "read"    // a glob of paths
	writeRule   ruleKind = "write"   // the same
	prefixRule  ruleKind = "shell"   // the first words of a command
	exactRule   ruleKind = "exact"   // all words of a command
	outsideRule ruleKind = "outside" // the same, and it may leave the sandbox
	hostRule    ruleKind = "host"    // a glob of hosts' names, and perhaps a port
	fetchRule   ruleKind = "fetch"   // the same, for the fetch tool
	envRule     ruleKind = "env"     // a glob of the variables that sandboxed commands get
)

// These kinds are only translated from Claude Code's rules.
const (
	wildcardRule ruleKind = "wildcard" // a command's text, in which * stands for any
	callRule     ruleKind = "call"     // a glob of tools' names, belay's own too
	agentRule    ruleKind = "agent"    // a glob of subagents' names
)

func (r Rule) String() string { return string(r.kind) + ":" + r.pattern }

// Written returns the rule as the user wrote it.
func (r Rule) Written() string { return cmp.Or(r.origin, strconv.Quote(r.String())) }

// IsTranslated reports whether the rule was written for another agent.
func (r Rule) IsTranslated() bool { return r.origin != "" }

// UnmarshalText reads and checks a rule.
func (r *Rule) UnmarshalText(text []byte) error {
	kind, pattern, _ := strings.Cut(string(text), ":")
	*r = Rule{kind: ruleKind(strings.ToLower(strings.TrimSpace(kind))), pattern: strings.TrimSpace(pattern)}
	if (r.isAboutCommands() || r.kind == outsideRule) && !strings.ContainsAny(r.pattern, `'"`) {
		r.pattern = strings.Map(plainSpace, r.pattern)
	}
	if r.isAboutPaths() {
		r.pattern = nativePattern(paths.ThisSystem, r.pattern)
	}
	var valid bool
	switch r.kind {
	case toolRule, readRule, writeRule:
		valid = r.pattern != "" && doublestar.ValidatePattern(r.pattern)
	case prefixRule:
		r.pattern = strings.TrimSuffix(r.pattern, " *") // a prefix says that already
		// "git push*" would match no command, and a deny rule must not fail in silence.
		valid = len(r.words()) > 0 && !slices.ContainsFunc(r.words(), func(w word) bool { return w.glob })
	case hostRule, fetchRule:
		r.pattern = strings.ToLower(r.pattern)
		valid = hostPattern().MatchString(r.pattern)
	case envRule:
		valid = variablePattern().MatchString(r.pattern)
	case exactRule, outsideRule:
		valid = len(r.words()) > 0
	}
	if !valid {
		return fmt.Errorf(`%q is not a rule; write one like "shell:go test", "exact:make clean", "read:~/notes/**", "write:docs/**", "fetch:*.example.com" or "tool:github__*"`, text)
	}
	return nil
}

// plainSpace undoes what a web page or a word processor does to a rule's spaces.
func plainSpace(r rune) rune {
	switch {
	case unicode.Is(unicode.Zs, r):
		return ' '
	case r == '\u200b', r == '\ufeff':
		return -1
	}
	return r
}

// Parse returns the rules among stored grants.
func Parse(grants []string) []Rule {
	var rules []Rule
	for _, grant := range grants {
		var r Rule
		if r.UnmarshalText([]byte(grant)) == nil {
			rules = append(rules, r)
		}
	}
	return rules
}

func glob(pattern, name string) bool { return doublestar.MatchUnvalidated(pattern, name) }

var globSpecials = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// escapeGlob returns the glob that matches just this path.
func escapeGlob(path string) string { return globSpecials.Replace(filepath.ToSlash(path)) }
