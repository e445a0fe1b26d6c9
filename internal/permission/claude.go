package permission

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/claudecode"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// A ClaudeRule is an entry of a list of permissions in Claude Code's settings, such as Bash(git push *).
type ClaudeRule struct {
	Text string
	// File has the rule, and Root is where its paths with one leading slash start. An empty Root is the session's folder.
	File, Root string
}

var (
	claudeSyntax = plaintext.LazyRegexp(`(?s)^([\w*.-]+) *(?:\((.*)\))?$`)
	// These find the comma in an entry that was meant as several.
	nextEntry   = plaintext.LazyRegexp(`\)\s*,\s*([A-Z]\w*\()`)
	nextCommand = plaintext.LazyRegexp(`\*\s*,\s*`)
	// byParameter is a rule about one of a call's arguments.
	byParameter = plaintext.LazyRegexp(`^(run_in_background|dangerouslyDisableSandbox|description|model|isolation|subagent_type):`)
	// startsAtTop is a path that its author surely meant as an absolute one, though Claude Code wants two slashes for that.
	startsAtTop = plaintext.LazyRegexp(`^/(home|Users|root|etc)/`)
	oneFolder   = plaintext.LazyRegexp(`^[^/~]+/(\*\*)?$`)
)

// lackedTools do what none of belay's does, so a rule against them has nothing to stop.
var lackedTools = []string{"websearch", "powershell"}

// builtInAgents has belay's counterparts of Claude Code's subagents. Its general one has no name.
var builtInAgents = map[string]string{"explore": "explorer", "general-purpose": ""}

// Restricting returns the rules for an entry that denies or asks. Where it can be read in several ways, they
// cover them all. An entry about a tool that belay lacks needs none.
func (c ClaudeRule) Restricting() (all []Rule, err error) {
	text := strings.TrimSpace(c.Text)
	if strings.Count(text, "(") == 1 && !strings.Contains(text, ")") {
		text += ")"
	}
	for entry := range strings.SplitSeq(nextEntry().ReplaceAllString(text, ")\x00$1"), "\x00") {
		rules, err := c.restricting(entry)
		if err != nil {
			return nil, err
		}
		all = append(all, rules...)
	}
	return all, nil
}

func (c ClaudeRule) restricting(entry string) ([]Rule, error) {
	name, about, err := splitClaudeRule(entry)
	switch {
	case err != nil:
		return nil, err
	case claudecode.IsServed(name) && about == "":
		return c.rules(toolRule, claudecode.OwnTools(name)...)
	case about == "" && strings.Contains(name, "*"):
		return c.rules(callRule, strings.ToLower(name))
	case slices.Contains(lackedTools, strings.ToLower(name)):
		return nil, nil
	case about == "" && toolsCoveredBy(name) == nil && jobOf(name) != "write":
		return nil, fmt.Errorf("belay knows no tool %s", name)
	case about == "":
		return c.rules(callRule, toolsCoveredBy(name)...)
	}
	switch job := jobOf(name); job {
	case "shell":
		if strings.EqualFold(name, "shell") && !strings.Contains(about, "*") { // to Cursor, that is a command's start
			about += " *"
		}
		var all []Rule
		for pattern := range strings.SplitSeq(nextCommand().ReplaceAllString(about, "*\x00"), "\x00") {
			all = append(all, c.restrictingCommands(pattern)...)
		}
		return all, nil
	case "read", "write":
		about = strings.Trim(about, `"'`)
		rules, err := c.rules(ruleKind(job), c.restrictedPaths(about)...)
		for i := range rules {
			rules[i].sparesPrograms = namesGenerated(about)
		}
		return rules, err
	case "fetch":
		return c.fetching(about)
	case "subagent":
		agent := strings.ToLower(about)
		if own, isBuiltIn := builtInAgents[agent]; isBuiltIn {
			return c.rules(agentRule, agent, own)
		}
		return c.rules(agentRule, agent)
	}
	return nil, fmt.Errorf("belay has no such rules for %s", name)
}

// Allowing returns the rules for an entry that allows. They allow no more than it does.
func (c ClaudeRule) Allowing() ([]Rule, error) {
	name, about, err := splitClaudeRule(c.Text)
	switch {
	case err != nil:
		return nil, err
	case claudecode.IsServed(name) && about != "":
		return nil, errors.New("belay allows a server's tool only as a whole")
	case claudecode.IsServed(name):
		return c.rules(toolRule, claudecode.OwnTools(name)...)
	}
	switch job := jobOf(name); {
	case job == "shell":
		return c.allowingCommands(about)
	case job == "fetch":
		return c.fetching(about)
	case job == "write" && about == "":
		return c.rules(writeRule, "./**")
	case (job == "read" || job == "write") && about != "":
		return c.rules(ruleKind(job), c.path(about))
	}
	return nil, nil // belay does not ask about that, or lacks the tool
}

// splitClaudeRule returns the tool's name, and what is in the brackets. That is empty for a rule about the whole tool.
func splitClaudeRule(text string) (name, about string, err error) {
	match := claudeSyntax().FindStringSubmatch(strings.TrimSpace(strings.Map(plainSpace, text)))
	if match == nil {
		return "", "", errors.New("it is not of the form Tool or Tool(pattern)")
	}
	name, about = match[1], strings.TrimSpace(strings.NewReplacer(`\(`, "(", `\)`, ")").Replace(match[2]))
	if byParameter().MatchString(about) {
		return "", "", errors.New("belay has no rules about a call's parameters")
	}
	if isPath := jobOf(name) == "read" || jobOf(name) == "write"; isPath && strings.HasPrefix(about, "!") {
		return "", "", errors.New("belay's rules have no exceptions")
	}
	if about == "*" || about == ":*" {
		about = ""
	}
	return name, about, nil
}

// jobOf returns read, write, or else belay's name for one of Claude Code's tools.
func jobOf(name string) string {
	own := append(claudecode.OwnTools(name), strings.ToLower(name))[0]
	switch own {
	case "grep", "glob":
		return "read"
	case "edit", "notebookedit":
		return "write"
	}
	return own
}

// toolsCoveredBy follows Claude Code, whose rules for Read and Edit also hold for the other tools that do so.
func toolsCoveredBy(name string) []string {
	switch strings.ToLower(name) {
	case "read":
		return []string{"read", "grep"}
	case "edit":
		return []string{"edit", "apply_patch", "write"}
	case "write":
		return []string{"write", "apply_patch"}
	}
	return claudecode.OwnTools(name)
}

func (c ClaudeRule) origin() string { return fmt.Sprintf("%q in %s", c.Text, c.File) }

func (c ClaudeRule) rule(kind ruleKind, pattern string) (r Rule, err error) {
	switch kind {
	case wildcardRule, callRule, agentRule:
		r = Rule{kind: kind, pattern: pattern}
	default:
		if r.UnmarshalText([]byte(string(kind)+":"+pattern)) != nil {
			return r, fmt.Errorf("belay cannot read the pattern %q", pattern)
		}
	}
	r.origin = c.origin()
	return r, nil
}

func (c ClaudeRule) rules(kind ruleKind, patterns ...string) (all []Rule, err error) {
	for _, pattern := range patterns {
		r, err := c.rule(kind, pattern)
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

// restrictingCommands adds one of belay's own rules where it can, which sees through options in another order.
func (c ClaudeRule) restrictingCommands(pattern string) []Rule {
	pattern = strings.NewReplacer(":*", " *", ": *", " *").Replace(pattern)
	all, _ := c.rules(wildcardRule, pattern) // any text is one
	kind, words := exactRule, pattern
	if start, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix {
		kind, words = prefixRule, start
	}
	if own, err := c.rule(kind, words); err == nil && !strings.Contains(words, "*") {
		all = append(all, own)
	}
	return all
}

func (c ClaudeRule) allowingCommands(pattern string) ([]Rule, error) {
	start := strings.TrimSuffix(strings.TrimSuffix(pattern, ":*"), " *")
	switch {
	case pattern == "":
		return c.rules(wildcardRule, "*")
	case len(Rule{pattern: start}.words()) == 0:
		return nil, errors.New("belay allows each command of a line by itself, and none with a variable")
	case strings.Contains(start, "*"):
		return c.rules(wildcardRule, strings.ReplaceAll(pattern, ":*", " *"))
	case start != pattern:
		return c.rules(prefixRule, start)
	}
	return c.rules(exactRule, pattern)
}

func (c ClaudeRule) fetching(about string) ([]Rule, error) {
	host := strings.TrimSuffix(strings.TrimSpace(strings.TrimPrefix(about, "domain:")), ".")
	if host == "" || host == "*" {
		return []Rule{{kind: fetchRule, pattern: "*", origin: c.origin()}}, nil
	}
	return c.rules(fetchRule, host)
}

// path returns belay's pattern for one of Claude Code's.
func (c ClaudeRule) path(pattern string) string {
	switch {
	case strings.HasPrefix(pattern, "//"):
		return paths.ThisSystem.Native(pattern[1:])
	case strings.HasPrefix(pattern, "/") && c.Root != "":
		return escapeGlob(paths.Resolve(c.Root)) + pattern
	case strings.HasPrefix(pattern, "/"):
		return "." + pattern
	}
	return pattern
}

func (c ClaudeRule) restrictedPaths(pattern string) []string {
	if !strings.Contains(pattern, "/") { // as typed on Windows
		pattern = strings.ReplaceAll(pattern, `\`, "/")
	}
	switch {
	case startsAtTop().MatchString(pattern) && filepath.IsAbs(pattern):
		return []string{c.path(pattern), pattern}
	case strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "//"):
		return []string{c.path(pattern), "." + pattern}
	case oneFolder().MatchString(pattern) && !strings.HasPrefix(pattern, "./") && !strings.HasPrefix(pattern, "../"):
		name, _, _ := strings.Cut(pattern, "/") // it is found at any depth
		return []string{"**/" + name}
	}
	return []string{c.path(pattern)}
}

// namesCall reports whether a rule is about each call of a tool. A glob such as Web* was written for Claude Code's names.
func (r Rule) namesCall(tool string) bool {
	matches := func(name string) bool { return glob(r.pattern, strings.ToLower(name)) }
	return r.kind == callRule && (matches(tool) || strings.Contains(r.pattern, "*") && slices.ContainsFunc(claudecode.Names(tool), matches))
}
