package acpserver

import (
	"reflect"
	"slices"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/view"
)

// menus are the commands and options as the editor last heard of them.
type menus struct {
	mu       sync.Mutex
	session  *agent.Session // nil until the editor knows it
	commands []agent.Command
	options  []agent.Option
}

// follow sends the session's commands, and from then on whatever changes.
func (f *frontend) follow(s *agent.Session) {
	f.menus.mu.Lock()
	f.menus.session, f.menus.options = s, s.Options()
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
		f.send(commandsUpdate(commands))
	}
	options := m.session.Options()
	if reflect.DeepEqual(options, m.options) {
		return
	}
	// An editor may show the mode in either form.
	if mode := modes(options).CurrentModeId; mode != modes(m.options).CurrentModeId {
		f.send(acp.SessionUpdate{CurrentModeUpdate: &acp.SessionCurrentModeUpdate{CurrentModeId: mode}})
	}
	m.options = options
	f.send(acp.SessionUpdate{ConfigOptionUpdate: &acp.SessionConfigOptionUpdate{ConfigOptions: configOptions(options)}})
}

func commandsUpdate(commands []agent.Command) acp.SessionUpdate {
	var update acp.SessionAvailableCommandsUpdate
	for _, c := range commands {
		command := acp.AvailableCommand{Name: c.Name, Description: view.Line(c.Description)}
		if c.Hint != "" {
			command.Input = &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: view.Line(c.Hint)}}
		}
		update.AvailableCommands = append(update.AvailableCommands, command)
	}
	return acp.SessionUpdate{AvailableCommandsUpdate: &update}
}
