package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/claudecode"
	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
)

// claudeHookTimeout is Claude Code's default.
const claudeHookTimeout = 10 * time.Minute

// A ClaudeHook is how a hook from Claude Code's settings differs from one of belay's.
type ClaudeHook struct {
	// Matcher is as it was written.
	Event, Matcher string
	// IsScript is set if the hook's command is one text for a shell.
	IsScript bool
	// If, unless empty, has the hook run only for a call that one of these rules names.
	If []permission.Rule
	// Async is set if no one waits for the hook.
	Async bool
}

type claudeHookGroup struct {
	Matcher string
	Hooks   []claudeHookEntry
	// Command is a usual slip: a hook that stands in the place of its group.
	Command string
}

type claudeHookEntry struct {
	Type, Command, Shell, If string
	Args                     []string
	Timeout                  time.Duration
	Async                    bool
}

func (t *claudeTranslator) group(event string, group claudeHookGroup) (hooks []Hook) {
	if group.Command != "" {
		group.Hooks = append(group.Hooks, claudeHookEntry{Command: group.Command})
	}
	for _, entry := range group.Hooks {
		matcher := group.Matcher
		if rule := ruleAsMatcher().FindStringSubmatch(matcher); rule != nil && entry.If == "" {
			matcher, entry.If = rule[1], matcher
		}
		if variable := unsetVariable().FindString(entry.Command); variable != "" {
			t.note("a hook for %s reads $%s, which is not set; the call comes as JSON on stdin", event, variable)
		}
		h, err := t.hook(event, matcher, entry)
		if err != nil {
			t.note("a hook for %s does not run: %v", event, err)
			continue
		}
		hooks = append(hooks, h)
	}
	return hooks
}

func (t *claudeTranslator) hook(event, matcher string, entry claudeHookEntry) (h Hook, err error) {
	switch {
	case entry.Type != "" && keyword(entry.Type) != "command":
		return h, fmt.Errorf("belay runs only commands, and its type is %q", plaintext.Line(entry.Type, 40))
	case strings.TrimSpace(entry.Command) == "":
		return h, errors.New("it has no command")
	case entry.Shell != "" && keyword(entry.Shell) != "bash":
		return h, fmt.Errorf("belay runs scripts with bash, and its shell is %q", plaintext.Line(entry.Shell, 40))
	}
	h = Hook{Timeout: cmp.Or(entry.Timeout, claudeHookTimeout), Claude: &ClaudeHook{Event: event, Matcher: matcher, IsScript: entry.Args == nil, Async: entry.Async}}
	for _, word := range append([]string{entry.Command}, entry.Args...) {
		h.Command = append(h.Command, yamlfile.Verbatim(word))
	}
	if event != claudecode.Stop && event != claudecode.UserPromptSubmit { // those have nothing to match
		if h.Match, err = claudeMatch(matcher); err != nil {
			return h, err
		}
	}
	if event == claudecode.SessionStart && !slices.ContainsFunc([]string{"startup", "resume"}, h.MatchesName) {
		return h, fmt.Errorf("belay has the event only at startup and resume, and not at %q", plaintext.Line(matcher, 40))
	}
	if event == claudecode.PreToolUse && h.Match != "" && listOfNames().MatchString(matcher) && !slices.ContainsFunc(strings.Split(h.Match, "|"), isKnownTool) {
		return h, fmt.Errorf("its matcher %q names no tool that belay has", plaintext.Line(matcher, 100))
	}
	if entry.If != "" {
		if h.Claude.If, err = t.rule(entry.If).Restricting(); len(h.Claude.If) == 0 {
			return h, fmt.Errorf("its condition %q cannot be checked: %w", plaintext.Line(entry.If, 100), cmp.Or(err, errors.New("belay has no such tool")))
		}
	}
	return h, nil
}

var (
	// These are slips that leave a guard without effect: a permission rule as a matcher, and variables that Claude Code does not set.
	ruleAsMatcher  = plaintext.LazyRegexp(`^([A-Z]\w+)\([^()|]*[ :./][^()|]*\)$`)
	unsetVariable  = plaintext.LazyRegexp(`CLAUDE_(TOOL|FILE)_\w+`)
	listOfNames    = plaintext.LazyRegexp(`^[\w\s|,-]*$`)
	nameSeparators = plaintext.LazyRegexp(`[\s|,]+`)
)

func isKnownTool(name string) bool { return claudecode.OwnTools(name) != nil }

// claudeMatch returns a [Hook.Match] for a matcher: a list of names, or a regular expression for a part of a name.
func claudeMatch(matcher string) (string, error) {
	matcher = strings.Join(strings.Fields(matcher), " ")
	switch {
	case matcher == "*":
		return "", nil
	case listOfNames().MatchString(matcher):
		return nameSeparators().ReplaceAllString(matcher, "|"), nil
	}
	if _, err := regexp.Compile(matcher); err != nil {
		return "", fmt.Errorf("belay cannot read its matcher %q: %w", plaintext.Line(matcher, 100), err)
	}
	return ".*(?:" + matcher + ").*", nil
}
