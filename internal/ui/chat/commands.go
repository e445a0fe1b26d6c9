package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

const keys = `Enter       send; while belay works, the message steers it
Ctrl-J      new line; so do Alt-Enter, and \ before Enter
Up, Down    earlier messages
Tab         complete a command
Esc         cancel the turn
Ctrl-C      cancel the turn; with none, clear the input or leave
Ctrl-D      leave, and let the work go on`

// localCommands are answered by the chat, and not by the session.
var localCommands = []session.SlashCommand{
	{Name: "help", Description: "Show the keys and the commands"},
	{Name: "mode", Hint: "[mode]", Description: "List the modes, or choose one"},
	{Name: "model", Hint: "[provider/model]", Description: "List the models, or choose one"},
	{Name: "effort", Hint: "[level]", Description: "List the levels of reasoning, or choose one"},
	{Name: "quit", Description: "Leave, and let the work go on"},
}

// allCommands adds those of the session that the chat does not answer itself.
func allCommands(ofSession []session.SlashCommand) []session.SlashCommand {
	local := slices.DeleteFunc(slices.Clone(localCommands), func(c session.SlashCommand) bool { return c.Name == "help" && replacesHelp(ofSession) })
	all := slices.Clone(local)
	for _, c := range ofSession {
		if !slices.ContainsFunc(local, func(own session.SlashCommand) bool { return own.Name == c.Name }) {
			all = append(all, c)
		}
	}
	return all
}

// replacesHelp reports whether the user has a command file of that name.
func replacesHelp(ofSession []session.SlashCommand) bool {
	return slices.ContainsFunc(ofSession, func(c session.SlashCommand) bool { return c.Name == "help" && !c.Builtin })
}

func help(ofSession []session.SlashCommand) string {
	lines := []string{keys, ""}
	for _, c := range allCommands(ofSession) {
		const column = 24
		usage := view.Line("/" + c.Name + " " + c.Hint)
		if len(usage) > column {
			lines = append(lines, usage)
			usage = ""
		}
		lines = append(lines, fmt.Sprintf("%-*s %s", column, usage, view.Line(c.Description)))
	}
	return strings.Join(lines, "\n")
}

// complete returns the command that starts with text, if just one does, or else text.
func complete(text string, ofSession []session.SlashCommand) string {
	matches := slices.DeleteFunc(allCommands(ofSession), func(c session.SlashCommand) bool { return !strings.HasPrefix("/"+c.Name, text) })
	if len(matches) != 1 {
		return text
	}
	return "/" + matches[0].Name + " "
}

// choices lists the values of an option, and marks the chosen one.
func choices(options []session.Option, id string) string {
	i := slices.IndexFunc(options, func(o session.Option) bool { return o.ID == id })
	if i < 0 {
		return "There is no " + id + " to choose here."
	}
	var lines []string
	for _, c := range options[i].Choices {
		mark := " "
		if c.Value == options[i].Value {
			mark = "*"
		}
		lines = append(lines, fmt.Sprintf("%s %-5s %s", mark, view.Line(c.Value), view.Line(c.Description)))
	}
	return strings.Join(lines, "\n")
}
