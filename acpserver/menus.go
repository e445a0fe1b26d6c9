package acpserver

import (
	"reflect"
	"slices"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/ui/view"
)

// menus are the commands and options as the editor last heard of them.
type menus struct {
	mu       sync.Mutex
	session  *agent.Session // nil until the editor knows it
	commands []agent.Command
	options  []agent.Option
}

// follow sends the session's commands, and from then on whatever changes.
func (f *frontend) follow(s *agent.Session, options []agent.Option) {
	f.menus.mu.Lock()
	f.menus.session, f.menus.options = s, options
	f.menus.mu.Unlock()
	f.refresh()
}

func (f *frontend) refresh() {
	m := &f.menus
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session == nil {
		return
	}
	if commands := m.session.Commands(); !slices.Equal(commands, m.commands) {
		m.commands = commands
		f.send(f.conn.commandsUpdate(commands))
	}
	options := m.session.Options()
	if reflect.DeepEqual(options, m.options) {
		return
	}
	// An editor may show the mode in either form.
	if mode := modes(options).CurrentModeId; !f.conn.can.v2 && mode != modes(m.options).CurrentModeId {
		f.send(acp.SessionUpdate{CurrentModeUpdate: &acp.SessionCurrentModeUpdate{CurrentModeId: mode}})
	}
	m.options = options
	f.send(optionsUpdate{"config_option_update", f.conn.configOptions(options)})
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

func (c *conn) commandsUpdate(commands []agent.Command) commandsUpdate {
	update := commandsUpdate{Kind: "available_commands_update"}
	for _, own := range commands {
		command := command{Name: own.Name, Description: view.Line(own.Description)}
		if command.Input.Hint = view.Line(own.Hint); c.can.v2 {
			if command.Type = "command"; command.Input.Hint != "" {
				command.Input.Type = "text"
			}
		}
		update.Commands = append(update.Commands, command)
	}
	return update
}
