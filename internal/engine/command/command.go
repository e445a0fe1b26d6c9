// Package command owns slash commands: belay's own, which it answers without the
// model, and those that stand for a prompt.
package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/goal"
	"github.com/belay/belay/internal/engine/report"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Session is the parts of a session that commands work with.
type Session struct {
	ID           string
	Journal      *journal.Journal
	Store        *store.Store
	Scope        *scope.Scope
	Turns        *turns.Turns
	Tasks        *calls.Tasks
	Scheduler    *calls.Scheduler
	Conversation *conversation.Conversation
	Undoer       *undo.Undoer
	Goal         *goal.Runner
	// Report returns the session's report, if it has had a prompt.
	Report func(context.Context) (report.Report, bool)
	// Prepare comes before a turn uses tools.
	Prepare func(*turns.Turn) error
	// Tools returns every tool that can be called now, and Toolbox those of a step with a model.
	Tools   func() []tool.Tool
	Toolbox func(context.Context, *model.Model) builtin.Toolbox
	// CancelAll cancels every call, and returns how many there were.
	CancelAll func(ctx context.Context, why string, except ...string) (int, error)
}

// A handler's reply is Markdown. Its error is shown in the reply's place.
type handler func(s *Session, t *turns.Turn, args string) (reply string, err error)

type builtinCommand struct {
	name, description, hint string
	run                     handler
	// exclusive is set if it changes the history, which no turn may be using then.
	exclusive bool
	// replaceable is set if a user's command of its name wins, since that may be older.
	replaceable bool
	// wraps is [session.Notice.Wraps] for its reply.
	wraps bool
}

var builtins = []builtinCommand{
	{name: goalName, description: "Work until a command passes; alone, show the goal", hint: "[TEXT --until COMMAND | clear]", run: manageGoal, replaceable: true, wraps: true},
	{name: "tasks", description: "List, wait for, cancel or answer this session's tasks", hint: "[wait] [cancel ID|all] [answer ID REPLY] [decline ID]", run: manageTasks},
	{name: "tool", description: "Run one tool directly, without the model", hint: "SERVER__TOOL {json}", run: runTool},
	{name: "undo", description: "Take back the last turn, or several, and what they did to files", hint: "[N]", run: undoTurns, exclusive: true},
	{name: "redo", description: "Take back the last /undo", run: redoTurns, exclusive: true, replaceable: true, wraps: true},
	{name: "diff", description: "Show what the last turn changed", run: showDiff, replaceable: true},
	{name: "compact", description: "Sum up the conversation, to free the context", hint: "[focus]", run: compact, exclusive: true},
	{name: "mcp", description: "Show the MCP servers and their tools", run: showServers},
	{name: "grants", description: "List or revoke what you have allowed for always", hint: "[revoke NUMBER|all]", run: manageGrants},
	{name: "stop", description: "Stop the model's work; background tasks run on", run: stop, replaceable: true},
	{name: "status", description: "Show the model, the mode, the context, the cost, and what runs or waits", run: showStatus, replaceable: true},
}

// Reserved returns the names that a user's command cannot have.
func Reserved() (names []string) {
	for _, c := range builtins {
		if !c.replaceable {
			names = append(names, c.name)
		}
	}
	return names
}

func activeBuiltins(s *Session) []builtinCommand {
	files := s.Scope.Env.Current().Files.Commands
	return slices.DeleteFunc(append(slices.Clone(builtins), helpCommand()), func(c builtinCommand) bool {
		return c.replaceable && slices.ContainsFunc(files, func(f project.Command) bool { return f.Name == c.name })
	})
}

// List returns the commands that a session understands.
func List(s *Session) (all []session.SlashCommand) {
	for _, c := range activeBuiltins(s) {
		all = append(all, session.SlashCommand{Name: c.name, Description: c.description, Hint: c.hint, Builtin: true})
	}
	for _, x := range expansions(s) {
		if !slices.ContainsFunc(all, func(c session.SlashCommand) bool { return c.Name == x.Name }) {
			all = append(all, x.SlashCommand)
		}
	}
	return all
}

var errTurnOpen = errors.New("a turn is open; wait for its end, or end it with /stop")

// invoke returns the command as it was typed, ready to be admitted.
func (c builtinCommand) invoke(s *Session, text, args string) *turns.Command {
	return &turns.Command{Text: text, Exclusive: c.exclusive, Run: func(t *turns.Turn) (session.StopReason, error) {
		reply, err := "", errTurnOpen
		if t.Exclusive == c.exclusive {
			reply, err = c.run(s, t, args)
		}
		switch {
		case errors.Is(err, fault.ErrSettings):
			return session.StopError, err
		case t.Context().Err() != nil:
		case err != nil:
			s.Journal.Record(session.Notice{Level: session.LevelError, Text: fmt.Sprintf("/%s: %v", c.name, err)})
		case reply != "":
			s.Journal.Record(session.Notice{Level: session.LevelReply, Text: reply, Wraps: c.wraps})
		}
		return session.StopDone, nil
	}}
}

func firstWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
