// Package command owns slash commands: belay's own, which it answers without the
// model, and those that stand for a prompt.
package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/session"
)

// An Info describes a command. Package agent documents it.
type Info struct {
	Name, Description string
	Hint              string
}

// A handler's reply is Markdown. Its error is shown in the reply's place.
type handler func(e *engine.Engine, t *turns.Turn, args string) (reply string, err error)

type ownCommand struct {
	Info
	run handler
	// alone is set if it changes the history, which no turn may be using then.
	alone bool
	// replaceable is set if a user's command of its name wins, since that may be older.
	replaceable bool
}

var ownCommands = []ownCommand{
	{Info: Info{"tasks", "List, wait for, cancel or answer this session's tasks", "[wait] [cancel ID|all] [answer ID REPLY] [decline ID]"}, run: manageTasks},
	{Info: Info{"tool", "Run one tool directly, without the model", "SERVER__TOOL {json}"}, run: runTool},
	{Info: Info{"undo", "Take back the last turn, or several, and what they did to files", "[N]"}, run: undoTurns, alone: true},
	{Info: Info{"redo", "Take back the last /undo", ""}, run: redoTurns, alone: true, replaceable: true},
	{Info: Info{"diff", "Show what the last turn changed", ""}, run: showDiff, replaceable: true},
	{Info: Info{"compact", "Sum up the conversation, to free the context", "[focus]"}, run: compact, alone: true},
	{Info: Info{"mcp", "Show the MCP servers and their tools", ""}, run: showServers},
	{Info: Info{"grants", "List or revoke what you have allowed for always", "[revoke NUMBER|all]"}, run: manageGrants},
	{Info: Info{"stop", "Stop the model's work; background tasks run on", ""}, run: stop, replaceable: true},
}

// Reserved returns the names that a user's command cannot have.
func Reserved() (names []string) {
	for _, c := range ownCommands {
		if !c.replaceable {
			names = append(names, c.Name)
		}
	}
	return names
}

func own(e *engine.Engine) []ownCommand {
	files := e.Scope.Env.Current().Files.Commands
	return slices.DeleteFunc(slices.Clone(ownCommands), func(c ownCommand) bool {
		return c.replaceable && slices.ContainsFunc(files, func(f project.Command) bool { return f.Name == c.Name })
	})
}

// List returns the commands that a session understands.
func List(e *engine.Engine) (all []Info) {
	for _, c := range own(e) {
		all = append(all, c.Info)
	}
	for _, x := range expansions(e) {
		if !slices.ContainsFunc(all, func(c Info) bool { return c.Name == x.Name }) {
			all = append(all, x.Info)
		}
	}
	return all
}

var errTurnOpen = errors.New("a turn is open; wait for its end, or end it with /stop")

// invoke returns the command as it was typed, ready to be admitted.
func (c ownCommand) invoke(e *engine.Engine, text, args string) *turns.Command {
	return &turns.Command{Text: text, Alone: c.alone, Run: func(t *turns.Turn) (session.StopReason, error) {
		reply, err := "", errTurnOpen
		if t.Alone == c.alone {
			reply, err = c.run(e, t, args)
		}
		switch {
		case errors.Is(err, fault.ErrSettings):
			return session.StopError, err
		case t.Context().Err() != nil:
		case err != nil:
			e.Journal.Record(session.Notice{Level: session.LevelError, Text: fmt.Sprintf("/%s: %v", c.Name, err)})
		case reply != "":
			e.Journal.Record(session.Notice{Level: session.LevelReply, Text: reply})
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
