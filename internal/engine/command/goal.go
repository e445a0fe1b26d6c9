package command

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine/goal"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

const goalName = "goal"

var errGoalUsage = errors.New("write `/goal TEXT --until COMMAND`, as in `/goal mend the parser --until make test`. Alone, `/goal` shows the goal, and `/goal clear` stops it")

// untilFlag also matches what a phone or a word processor makes of two hyphens.
var untilFlag = plaintext.LazyRegexp(`(?i)(^|[\s\pZ])(--|[–—]-?)until([\s\pZ=]|$)`)

// parseGoal returns the prompt that sets a goal, or else the command c, which answers the rest.
func parseGoal(s *Session, c builtinCommand, content []session.Part) turns.Message {
	typed := strings.TrimSpace(fold.AsTyped(content))
	_, args := firstWord(strings.TrimSpace(withMentions(content)))
	flag := untilFlag().FindStringIndex(args)
	if flag == nil {
		return turns.Message{Command: c.invoke(s, typed, args)}
	}
	text, check := unquote(args[:flag[0]]), unquote(args[flag[1]:])
	attachments := slices.DeleteFunc(slices.Clone(content), func(p session.Part) bool { return p.Type == session.TextPart })
	m := turns.Message{Prompt: session.Prompt{Content: append(session.Plain(text), attachments...)}}
	if err := MakeGoal(s, &m, check); err != nil {
		c.run = func(*Session, *turns.Turn, string) (string, error) { return "", err }
		return turns.Message{Command: c.invoke(s, typed, "")}
	}
	m.Prompt.Typed = typed
	return m
}

// unquote takes away the marks that stand around a whole text, as people type them out of a shell's or Markdown's habit.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	for _, marks := range [][2]string{{`"`, `"`}, {"'", "'"}, {"```", "```"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		inner, opens := strings.CutPrefix(text, marks[0])
		inner, closes := strings.CutSuffix(inner, marks[1])
		if opens && closes && !strings.Contains(inner, marks[1]) {
			return strings.TrimSpace(inner)
		}
	}
	return text
}

// MakeGoal has a message set a goal. It refuses a check that could never run, before any work is paid for.
func MakeGoal(s *Session, m *turns.Message, check string) error {
	if m.Command != nil || m.Goal != nil {
		return fault.Invalid("--until needs a prompt that says what to do, and not one of belay's own slash commands")
	}
	g, err := goal.New(cmp.Or(m.Prompt.Typed, session.TextOf(m.Prompt.Content)), check)
	if err != nil {
		return err
	}
	policy := s.Scope.Policy(s.Store.Folder(s.ID))
	policy.Mode = permission.ModeFull // the model may yet leave plan mode
	if refusal := policy.Judge(tool.Need{Access: tool.Execute, Target: g.Check}).Refusal; refusal != nil {
		return fault.Invalid("the check could never run: %v", refusal)
	}
	if err := permission.CheckSyntax(g.Check); err != nil {
		return fault.Invalid("the check is no whole shell command: %v", err)
	}
	if origin := worktree.NamedOrigin(policy.Worktrees, g.Check, s.Scope.UserDir); origin != "" {
		return fault.Invalid("the check names %s, so it would test your files and not the worktree's; it starts in the session's folder, so use relative paths", origin)
	}
	m.Goal = &g
	return nil
}

func manageGoal(s *Session, t *turns.Turn, args string) (string, error) {
	const none = "No goal is open. Set one with `/goal TEXT --until COMMAND`."
	switch strings.ToLower(args) {
	case "":
		if made, exists := s.Report(t.Context()); exists && made.Goal.Check != "" {
			return made.Notice().Text, nil
		}
		return none, nil
	case "clear":
		if !journal.Get(s.Journal, func(tx *journal.Tx) bool { return tx.State.Goal.Open }) {
			return none, nil
		}
		s.Turns.Stop(t.Context(), t)
		s.Goal.Stop(t.Context()) // if no turn was open
		return "", nil
	}
	return "", errGoalUsage
}
