package acpserver

import (
	"reflect"
	"slices"
	"sync"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// menus are the commands and options as the editor last heard of them.
type menus struct {
	out *outbox

	mu       sync.Mutex
	session  *engine.Session // nil until the editor knows it
	commands []session.SlashCommand
	options  []session.Option
}

// follow sends the session's commands, and from then on whatever changes.
func (m *menus) follow(s *engine.Session, options []session.Option) {
	m.mu.Lock()
	m.session, m.options = s, options
	m.mu.Unlock()
	m.refresh()
}

func (m *menus) refresh() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session == nil {
		return
	}
	if commands := m.session.Commands(); !slices.Equal(commands, m.commands) {
		m.commands = commands
		m.out.send(m.out.encode.commands(commands))
	}
	if options := m.session.Options(); !reflect.DeepEqual(options, m.options) {
		m.out.sendAll(m.out.encode.optionsChanged(m.options, options))
		m.options = options
	}
}

// resendCommands changes nothing that the user sees.
func (m *menus) resendCommands() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session != nil {
		m.out.send(m.out.encode.commands(m.commands))
	}
}

type commandsUpdate struct {
	Kind     string    `json:"sessionUpdate"`
	Commands []command `json:"availableCommands"`
}

// A command and its input have a Type in v2.
type command struct {
	Type        string `json:"type,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Type string `json:"type,omitempty"`
		Hint string `json:"hint"`
	} `json:"input,omitzero"`
}

func newCommandsUpdate(commands []session.SlashCommand) commandsUpdate {
	u := commandsUpdate{Kind: "available_commands_update"}
	for _, own := range commands {
		c := command{Name: own.Name, Description: view.Line(own.Description)}
		c.Input.Hint = view.Line(own.Hint)
		u.Commands = append(u.Commands, c)
	}
	return u
}
