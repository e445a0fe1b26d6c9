package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A localCommand is answered by the chat, and not by the session.
type localCommand struct {
	name, hint, description string
	run                     func(m *model, args string)
	// replaceable is set if a user's command of its name wins, since that may be older.
	replaceable bool
}

func localCommands() []localCommand {
	option := func(id string) func(*model, string) {
		return func(m *model, value string) { m.chooseOption(id, value) }
	}
	bare := func(run func(*model)) func(*model, string) { return func(m *model, _ string) { run(m) } }
	return []localCommand{
		{name: "help", description: "Show the keys and the commands", run: bare((*model).showHelp), replaceable: true},
		{name: "mode", hint: "[mode]", description: "List the modes, or choose one", run: option("mode")},
		{name: "model", hint: "[provider/model]", description: "List the models, or choose one", run: option("model")},
		{name: "effort", hint: "[level]", description: "List the levels of reasoning, or choose one", run: option("effort")},
		{name: "clear", description: "Start a new session; this one is kept", run: bare((*model).clearSession), replaceable: true},
		{name: "fork", description: "Go on in a copy of this session", run: bare((*model).forkSession), replaceable: true},
		{name: "resume", description: "Pick a recent session", run: bare((*model).pickSession), replaceable: true},
		{name: "rename", hint: "TITLE", description: "Name this session", run: (*model).renameSession, replaceable: true},
		{name: "exit", description: "Leave, and let the work go on", run: bare((*model).leave), replaceable: true},
		{name: "quit", description: "The same as /exit", run: bare((*model).leave)},
	}
}

// activeLocals leaves out the commands that one of the user's replaces.
func (m *model) activeLocals() []localCommand {
	return slices.DeleteFunc(localCommands(), func(c localCommand) bool {
		return c.replaceable && slices.ContainsFunc(m.link.Commands(), func(other session.SlashCommand) bool { return other.Name == c.name && !other.Builtin })
	})
}

func (m *model) local(name string) (localCommand, bool) {
	locals := m.activeLocals()
	if i := slices.IndexFunc(locals, func(c localCommand) bool { return c.name == name }); i >= 0 {
		return locals[i], true
	}
	return localCommand{}, false
}

// commands returns the chat's own, and those of the session that it does not answer itself.
func (m *model) commands() (all []session.SlashCommand) {
	for _, c := range m.activeLocals() {
		all = append(all, session.SlashCommand{Name: c.name, Hint: c.hint, Description: c.description, Builtin: true})
	}
	locals := all
	for _, c := range m.link.Commands() {
		if _, isLocal := findCommand(locals, c.Name); !isLocal {
			all = append(all, c)
		}
	}
	return all
}

// findCommand also finds "git:push" by "push", as the session does.
func findCommand(all []session.SlashCommand, name string) (session.SlashCommand, bool) {
	i := slices.IndexFunc(all, func(c session.SlashCommand) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(all, func(c session.SlashCommand) bool { return strings.HasSuffix(c.Name, ":"+name) })
	}
	if i < 0 {
		return session.SlashCommand{}, false
	}
	return all[i], true
}

// splitCommand returns no name unless the text starts with a slash.
func splitCommand(text string) (name, args string) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "/") {
		return "", ""
	}
	word := strings.Fields(text)[0]
	return word[1:], strings.TrimSpace(text[len(word):])
}

// isCommand reports whether a text that was typed at a request is no answer to it.
func (m *model) isCommand(text string) bool {
	name, _ := splitCommand(text)
	if _, isKnown := findCommand(m.commands(), name); isKnown {
		return true
	}
	if m.requests.takesAnyText() || text == declineCommand && m.requests.isQuestion() {
		return false
	}
	return isShellLine(text) || frontend.MeantCommand(text, m.link.folders.Work) != ""
}

// submit acts on a message.
func (m *model) submit(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	m.message.remember(text)
	name, args := splitCommand(text)
	if c, isLocal := m.local(name); isLocal {
		m.transcript.showMessage(text)
		if args != "" && c.hint == "" && c.name != "help" && c.name != "quit" {
			m.report(fmt.Errorf("/%s takes nothing after it; Up brings your text back", name))
			return
		}
		c.run(m, args)
		return
	}
	if err := m.refuseMistypedLocal(text); err != nil {
		m.transcript.showMessage(text)
		m.report(err)
		return
	}
	if isShellLine(text) {
		m.runShell(text[len(shellMark):])
		return
	}
	command, isKnown := findCommand(m.commands(), name)
	m.enqueue(func(l *link) stepResult {
		content := session.Plain(text)
		switch {
		case !isKnown:
			content = attachMentions(text, l.folders.Work)
		case !command.Builtin:
			content = replaceMentions(text, l.folders.Work)
		}
		return stepResult{err: l.SendContent(m.ctx, content)}
	})
}

// refuseMistypedLocal answers a near miss of one of the chat's own commands, which the session could not suggest.
func (m *model) refuseMistypedLocal(text string) error {
	name, all := frontend.MeantCommand(text, m.link.folders.Work), m.commands()
	if _, isKnown := findCommand(all, name); isKnown || name == "" {
		return nil
	}
	var names []string
	for _, c := range all {
		names = append(names, c.Name)
	}
	if _, isLocal := m.local(plaintext.Nearest(name, names)); !isLocal {
		return nil
	}
	return errors.New("/" + name + ": " + frontend.UnknownCommand(name, names))
}

func (m *model) renameSession(title string) {
	m.enqueue(func(l *link) stepResult {
		stored, err := m.sessions.Rename(m.ctx, l.ID(), title)
		if err != nil {
			return stepResult{err: fmt.Errorf("/rename: %w", err)}
		}
		return stepResult{then: func() tea.Cmd {
			m.out.say(faint, "This session is now “"+view.Line(stored)+"”.")
			return nil
		}}
	})
}

func (m *model) showHelp() {
	for line := range strings.SplitSeq(keyHelp+"\n", "\n") {
		const column = len("Shift-Tab   ")
		m.out.addBlock(entry{term: line[:min(column, len(line))], text: line[min(column, len(line)):]})
	}
	for _, c := range m.commands() {
		m.out.addBlock(entry{term: fmt.Sprintf("%-24s ", view.Line("/"+c.Name+" "+c.Hint)), text: view.Line(c.Description)})
	}
}
