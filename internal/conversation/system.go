package conversation

import (
	_ "embed"
	"fmt"
	"runtime"
	"strings"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

//go:embed system.md
var guidance string

// RoleSetting holds the prompt of a named subagent.
const RoleSetting = "role"

// A Workspace is where a model works.
type Workspace struct {
	Dir      string
	MoreDirs []string
	// ForAgent is set if another agent, and not a person, reads the replies.
	ForAgent bool
}

// SetSystem stores a frontend's system prompt, unless that is empty or stored already.
func SetSystem(tx *journal.Tx, text string, replace bool) {
	mode := "append"
	if replace {
		mode = "replace"
	}
	if text != "" && (text != tx.State.Settings[SystemSetting] || mode != tx.State.Settings[SystemModeSetting]) {
		tx.Record(session.Setting{Name: SystemSetting, Value: text}, session.Setting{Name: SystemModeSetting, Value: mode})
	}
}

// systemPrompt holds nothing that changes by itself, such as the date: it heads the
// prefix that providers cache.
func systemPrompt(settings map[string]string, place Workspace, files project.Files) string {
	var b strings.Builder
	if settings[SystemModeSetting] != "replace" {
		b.WriteString(guidance + "\n")
	}
	if text := settings[SystemSetting]; text != "" {
		b.WriteString(text + "\n\n")
	}
	if text := settings[RoleSetting]; text != "" {
		b.WriteString(text + "\n\n")
	}
	fmt.Fprintf(&b, "The project is in %s, on %s.", place.Dir, runtime.GOOS)
	for _, dir := range place.MoreDirs {
		fmt.Fprintf(&b, "\nIt also has the folder %s.", dir)
	}
	if place.ForAgent {
		b.WriteString("\nAnother agent has given you your job, and reads only your last reply: put all that it needs there.")
	}
	for _, file := range files.Timed(project.Always) {
		fmt.Fprintf(&b, "\n\n<instructions from=%q>\n%s\n</instructions>", file.Path, file.Text)
	}
	rules := files.Timed(project.OnRequest)
	if len(rules) > 0 {
		b.WriteString("\n\nRules. When one fits the job, read its file first:")
	}
	for _, rule := range rules {
		fmt.Fprintf(&b, "\n- %s (%s)", rule.Description, rule.Path)
	}
	skills := files.OfferedSkills()
	if len(skills) > 0 {
		b.WriteString("\n\nSkills. When one fits the job, read its file first:")
	}
	for _, skill := range skills {
		fmt.Fprintf(&b, "\n- %s: %s (%s)", skill.Name, skill.Description, skill.Path)
	}
	return b.String()
}
