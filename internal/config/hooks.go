package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/claudecode"
	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// Hooks are the commands that run on each kind of event.
type Hooks struct {
	SessionStart, BeforeTool, AfterTool, TaskEnd, TurnEnd, NeedsUser []Hook
	// Prompt comes only from Claude Code's settings.
	Prompt []Hook `yaml:"-"`
}

// All returns the hooks of every event.
func (h Hooks) All() []Hook {
	return slices.Concat(h.SessionStart, h.Prompt, h.BeforeTool, h.AfterTool, h.TaskEnd, h.TurnEnd, h.NeedsUser)
}

// A Hook is a command, which is run without a shell.
type Hook struct {
	// Match is a tool's name, a glob or a regular expression. Empty matches all.
	Match   string
	Command []yamlfile.Verbatim
	Timeout time.Duration
	// Dir is where a project's hook runs. The user's own run in the session's folder.
	Dir string `yaml:"-"`
	// Claude is set for a hook from Claude Code's settings.
	Claude *ClaudeHook `yaml:"-"`
}

// IsScript reports whether the command is one text for a shell.
func (h Hook) IsScript() bool { return h.Claude != nil && h.Claude.IsScript }

// Name returns the program, or the start of the script.
func (h Hook) Name() string {
	if !h.IsScript() {
		return h.Argv()[0]
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(h.Command[0])), "\n")
	return "“" + plaintext.Line(line, 80) + "”"
}

// Validate refuses a hook that could never run.
func (h *Hook) Validate() error {
	if len(h.Command) == 0 || strings.TrimSpace(string(h.Command[0])) == "" {
		return errors.New("a hook needs a command, such as [./check]")
	}
	if _, err := regexp.Compile(h.Match); err != nil && slices.ContainsFunc(strings.Split(h.Match, "|"), notGlob) {
		return fmt.Errorf("match %q is neither a glob for tools' names nor a regular expression: %w", h.Match, err)
	}
	return nil
}

// regexpSyntax matches characters that make sense in a regular expression, but not in a glob for a tool's
// name.
var regexpSyntax = plaintext.LazyRegexp(`[(){}+$\\]|\.\*|(^|[^[])\^`)

func notGlob(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err != nil || regexpSyntax().MatchString(pattern)
}

// Matches reports whether the hook is for this tool, by belay's name for it or by Claude Code's.
func (h Hook) Matches(tool string) bool {
	return h.MatchesName(tool) || slices.ContainsFunc(claudecode.Names(tool), h.MatchesName)
}

// MatchesName ignores letter case, or a hook that guards "Edit" would let every edit through.
func (h Hook) MatchesName(tool string) bool {
	asRegexp, _ := regexp.MatchString("(?i)^(?:"+h.Match+")$", tool) // it may be only a glob
	return h.Match == "" || asRegexp || slices.ContainsFunc(strings.Split(h.Match, "|"), func(glob string) bool {
		matched, _ := path.Match(strings.ToLower(strings.TrimSpace(glob)), strings.ToLower(tool))
		return matched
	})
}

// wholeGroup is an expression such as ^(edit|write)$.
var wholeGroup = plaintext.LazyRegexp(`^\^?\((?:\?:)?([^()?]*)\)\$?$`)

// Alternatives returns a hook for each part of a match such as "edit|write", and none for an empty match.
func (h Hook) Alternatives() (parts []Hook) {
	list := wholeGroup().ReplaceAllString(h.Match, "$1")
	if strings.ContainsAny(list, `([\`) { // a bar may then belong to a group
		return []Hook{h}
	}
	for part := range strings.SplitSeq(list, "|") {
		if h.Match = part; strings.TrimSpace(part) != "" {
			parts = append(parts, h)
		}
	}
	return parts
}

// Argv returns the command, with a leading ~ as the user's home.
func (h Hook) Argv() []string {
	argv := make([]string, len(h.Command))
	for i, word := range h.Command {
		argv[i] = paths.Home(string(word))
	}
	return argv
}

// merge appends hooks that run in dir.
func (h Hooks) merge(more Hooks, dir string) Hooks {
	for _, list := range [][]Hook{more.SessionStart, more.BeforeTool, more.AfterTool, more.TaskEnd, more.TurnEnd, more.NeedsUser, more.Prompt} {
		for i := range list {
			list[i].Dir = dir
		}
	}
	return Hooks{
		slices.Concat(h.SessionStart, more.SessionStart), slices.Concat(h.BeforeTool, more.BeforeTool), slices.Concat(h.AfterTool, more.AfterTool),
		slices.Concat(h.TaskEnd, more.TaskEnd), slices.Concat(h.TurnEnd, more.TurnEnd), slices.Concat(h.NeedsUser, more.NeedsUser),
		slices.Concat(h.Prompt, more.Prompt),
	}
}
