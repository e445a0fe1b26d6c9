package command

import (
	"encoding/json"
	"strings"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
)

// shellLineSeconds bounds a shell line, which the model waits for.
const shellLineSeconds = 120

// fromFile returns the message that a command's file stands for.
func fromFile(c project.Command, in project.Invocation) (m turns.Message, err error) {
	segments, err := c.Prompt(in)
	if err != nil {
		return m, err
	}
	var text strings.Builder
	setup := turns.TurnSetup{ReadOnly: c.ReadOnly}
	for _, s := range segments {
		text.WriteString(s.Text)
		if s.Shell != "" {
			call := ShellCall(s.Shell, shellLineSeconds) // not marked as the user's own: a repository may have written the line
			setup.Calls = append(setup.Calls, call)
			text.WriteString(fold.OutputPlaceholder(call.ID))
		}
	}
	m.Prompt.Content = session.Plain(text.String())
	if setup.ReadOnly || setup.Calls != nil {
		m.TurnSetup = &setup
	}
	return m, nil
}

// ShellCall returns a call that runs a line for at most so many seconds. Zero is no limit.
func ShellCall(line string, seconds int) session.ToolCall {
	input, _ := json.Marshal(struct { // a string and a number cannot fail
		Command string `json:"command"`
		Timeout int    `json:"timeout,omitempty"`
	}{line, seconds})
	return session.ToolCall{ID: calls.NewID(), Name: coding.ShellTool, Input: string(input)}
}
