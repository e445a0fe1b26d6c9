package chat

import (
	"encoding/json"
	"errors"
	"strings"
)

// shellMark starts a message that is the user's own shell command.
const shellMark = "!"

// shellPrefix starts the slash command that such a message stands for.
const shellPrefix = "/tool shell "

// shellArguments are those of the shell tool. The user's own command needs their keys and their network, as in any terminal.
type shellArguments struct {
	Command string `json:"command"`
	Outside bool   `json:"outside_sandbox"`
}

// isShellLine is false for an image in Markdown, and for an exclamation.
func isShellLine(text string) bool {
	isImage := strings.HasPrefix(text, "![") && !strings.HasPrefix(text, "![ ") && !strings.HasPrefix(text, "![[ ")
	return strings.HasPrefix(text, shellMark) && !strings.HasPrefix(text, "!!") && !isImage
}

func (m *model) runShell(line string) {
	if strings.TrimSpace(line) == "" {
		m.report(errors.New("write a command after the !, as in !git status"))
		return
	}
	m.enqueue(func(l *link) stepResult { return stepResult{err: l.Send(m.ctx, shellCommand(line))} })
}

func shellCommand(line string) string {
	var arguments strings.Builder
	out := json.NewEncoder(&arguments)
	out.SetEscapeHTML(false)                   // the model reads it
	_ = out.Encode(shellArguments{line, true}) // a string cannot fail
	return shellPrefix + strings.TrimSpace(arguments.String())
}

// asShellLine returns a slash command as it was typed: with the mark, if [shellCommand] has made it.
func asShellLine(command string) string {
	var arguments shellArguments
	if rest, ok := strings.CutPrefix(command, shellPrefix); ok && json.Unmarshal([]byte(rest), &arguments) == nil && shellCommand(arguments.Command) == command {
		return shellMark + arguments.Command
	}
	return command
}
