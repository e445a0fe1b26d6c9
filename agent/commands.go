package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// A Command is a slash command that a session understands.
type Command struct {
	Name, Description string
	// Hint describes the arguments, if there are any.
	Hint string
}

type builtinCommand struct {
	Command
	// run's reply is Markdown. Its error is shown in the reply's place.
	run func(s *Session, t *Turn, args string) (reply string, err error)
	// alone is set if it changes the history, which no turn may be using then.
	alone bool
}

// ownCommands returns belay's commands, less /stop if the user has a command of
// that name: theirs is older than belay's. It needs s.mu.
func (s *Session) ownCommands() []builtinCommand {
	replaced := slices.ContainsFunc(s.files.Commands, func(c project.Command) bool { return c.Name == "stop" })
	return slices.DeleteFunc(builtinCommands(), func(c builtinCommand) bool { return replaced && c.Name == "stop" })
}

func builtinCommands() []builtinCommand {
	return []builtinCommand{
		{Command{"tasks", "List, wait for, cancel or answer this session's tasks", "[wait] [cancel ID|all] [answer ID REPLY] [decline ID]"}, (*Session).tasksCommand, false},
		{Command{"tool", "Run one tool directly, without the model", "SERVER__TOOL {json}"}, (*Session).toolCommand, false},
		{Command{"undo", "Take back the last turn and its file edits", ""}, (*Session).undoCommand, true},
		{Command{"compact", "Sum up the conversation, to free the context", "[focus]"}, (*Session).compactCommand, true},
		{Command{"mcp", "Show the MCP servers and their tools", ""}, (*Session).mcpCommand, false},
		{Command{"grants", "List or revoke what you have allowed for always", "[revoke NUMBER|all]"}, (*Session).grantsCommand, false},
		{Command{"stop", "Stop the model's work; background tasks run on", ""}, (*Session).stopCommand, false},
	}
}

// Commands returns the slash commands that the session understands.
func (s *Session) Commands() []Command {
	var commands []Command
	s.locked(func() {
		for _, c := range s.ownCommands() {
			commands = append(commands, c.Command)
		}
	})
	for _, e := range s.expansions() {
		if !slices.ContainsFunc(commands, func(c Command) bool { return c.Name == e.Name }) {
			commands = append(commands, e.Command)
		}
	}
	return commands
}

type invocation struct {
	builtinCommand
	text, args string
}

func firstWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// startCommand needs s.mu. A command runs beside the model's turn, so that it
// is answered at once while that waits.
func (s *Session) startCommand(cmd invocation, origin session.Origin) (Receipt, error) {
	if cmd.alone && s.turn != nil {
		cmd.alone, cmd.run = false, func(*Session, *Turn, string) (string, error) {
			return "", errors.New("a turn is open; wait for its end, or end it with /stop")
		}
	}
	turn := s.startTurn(func(t *Turn) (session.StopReason, error) {
		s.locked(func() {}) // until the command is in the log
		reply, err := cmd.run(s, t, cmd.args)
		switch {
		case errors.Is(err, ErrSettings):
			return session.StopError, err
		case t.ctx.Err() != nil:
		case err != nil:
			s.emit(session.Notice{Level: session.LevelError, Text: fmt.Sprintf("/%s: %v", cmd.Name, err)})
		case reply != "":
			s.emit(session.Notice{Level: session.LevelReply, Text: reply})
		}
		return session.StopDone, nil
	})
	if cmd.alone {
		s.exclusive = turn
	}
	return Receipt{ID: origin.ID, Turn: turn, Joined: s.turn != nil}, s.commit(session.Command{Text: cmd.text, Origin: origin})
}

func (s *Session) toolCommand(t *Turn, args string) (string, error) {
	name, input := firstWord(args)
	if input = cmp.Or(input, "{}"); name == "" || !fold.IsObject(input) {
		return "", errors.New(`give a tool's name and its arguments as one JSON object, as in /tool builds__make {"target": "all"}`)
	}
	var err error
	if s.locked(func() { err = s.checkSettings() }); err != nil {
		return "", err
	}
	s.askForTrust(t)
	s.servers.Start()
	s.servers.Await(t.ctx)
	call := session.ToolCall{ID: newCallID(), Name: name, Input: input, Direct: true}
	s.runCalls(t, slices.Concat(s.builtin, s.servers.Tools()), []session.ToolCall{call})
	return "", s.await(t.ctx, func() bool {
		c := s.state.Call(call.ID)
		return c == nil || len(c.Relayed) > 0 || c.Background && s.wakes()
	})
}

// stopCommand is the stop button, for an editor that shows none outside a turn.
func (s *Session) stopCommand(own *Turn, _ string) (string, error) {
	var others []*Turn
	s.locked(func() {
		for t := range s.turns {
			if t != own {
				t.cancel()
				others = append(others, t)
			}
		}
	})
	reply := "The model was not working."
	for _, t := range others {
		reply = "Stopped."
		select {
		case <-t.done:
		case <-own.ctx.Done():
		}
	}
	s.locked(func() {
		if n := len(s.state.Background()); n > 0 {
			reply += fmt.Sprintf(" Tasks still running: %d. `/tasks cancel all` ends them.", n)
		}
	})
	return reply, nil
}
