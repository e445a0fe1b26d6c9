package agent

import (
	_ "embed"
	"fmt"
	"runtime"
	"strings"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/session"
)

//go:embed system.md
var systemPrompt string

// The settings that keep a frontend's system prompt.
const systemText, systemMode = "system", "systemMode"

// setSystem needs s.mu.
func (s *Session) setSystem(opts SessionOptions) {
	mode := "append"
	if opts.ReplaceSystem {
		mode = "replace"
	}
	if opts.System != "" && (opts.System != s.state.Settings[systemText] || mode != s.state.Settings[systemMode]) {
		s.record(session.Setting{Name: systemText, Value: opts.System}, session.Setting{Name: systemMode, Value: mode})
	}
}

// system holds nothing that changes by itself, such as the date: it heads the
// prefix that providers cache. It needs s.mu.
func (s *Session) system() string {
	var b strings.Builder
	if s.state.Settings[systemMode] != "replace" {
		b.WriteString(systemPrompt + "\n")
	}
	if text := s.state.Settings[systemText]; text != "" {
		b.WriteString(text + "\n\n")
	}
	fmt.Fprintf(&b, "The project is in %s, on %s.", s.dir, runtime.GOOS)
	for _, dir := range s.moreDirs {
		fmt.Fprintf(&b, "\nIt also has the folder %s.", dir)
	}
	if s.parent != nil {
		b.WriteString("\nAnother agent has given you your job, and reads only your last reply: put all that it needs there.")
	}
	for _, file := range s.files.Instructions {
		fmt.Fprintf(&b, "\n\n<instructions from=%q>\n%s\n</instructions>", file.Path, file.Text)
	}
	if len(s.files.Skills) > 0 {
		b.WriteString("\n\nSkills. When one fits the job, read its file first:")
	}
	for _, skill := range s.files.Skills {
		fmt.Fprintf(&b, "\n- %s: %s (%s)", skill.Name, skill.Description, skill.Path)
	}
	return b.String()
}

// instruct gives the model a subfolder's instructions as it first touches a
// file there. They enter the history, so that the cached prefix holds. It needs s.mu.
func (s *Session) instruct(call session.ToolCall) {
	for _, l := range call.Locations {
		for _, file := range project.Below(s.dir, l.Path) {
			if s.state.Instructed[file.Path] != file.Text {
				s.record(session.Instructions{Path: file.Path, Text: file.Text})
			}
		}
	}
}
