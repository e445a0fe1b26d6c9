package acpserver

import (
	"context"
	"errors"
	"os"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// keyMethod comes first among the ways to authenticate, because some editors
// always call the first: it succeeds quietly when there is a key.
const keyMethod, loginMethod = "api-key", "login"

// An authMethod has an ID in v1 and a MethodID in v2.
type authMethod struct {
	ID          string   `json:"id,omitempty"`
	MethodID    string   `json:"methodId,omitempty"`
	Type        string   `json:"type,omitempty"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Args        []string `json:"args,omitempty"`
	Meta        authMeta `json:"_meta,omitzero"`
}

type authMeta struct {
	Command *loginCommand `json:"terminal-auth,omitempty"`
}

// A loginCommand is what the editor runs in its terminal.
type loginCommand struct {
	Path  string            `json:"command"`
	Args  []string          `json:"args"`
	Env   map[string]string `json:"env,omitempty"`
	Label string            `json:"label"`
}

// newLoginCommand returns nil if belay cannot find its own program.
func newLoginCommand() *loginCommand {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	// The terminal lacks the variables of the agent's entry in the editor's
	// settings, and would store the key where this process does not look.
	env := map[string]string{}
	for _, name := range []string{"BELAY_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	return &loginCommand{Path: self, Args: []string{"login"}, Env: env, Label: "belay login"}
}

func authMethods(can abilities) []authMethod {
	methods := []authMethod{{ID: keyMethod, Name: "API key", Description: "Uses a provider's key from `belay login`, from the environment, or from belay's settings."}}
	login := authMethod{ID: loginMethod, Name: "Enter an API key", Description: "Runs `belay login` in a terminal."}
	if can.terminalLogin {
		// Editors append these to the agent's command, so `belay acp login` exists too.
		login.Type, login.Args = "terminal", []string{"login"}
	}
	if can.commandLogin {
		login.Meta.Command = newLoginCommand()
	}
	if can.terminalLogin || login.Meta.Command != nil {
		// Beside the other button, "API key" would not say what this one does.
		methods[0].Name = "Check again"
		methods = append(methods, login)
	}
	if login.Meta.Command != nil {
		slices.Reverse(methods) // Zed calls none by itself, and highlights the first
	}
	return methods
}

func (h *handlers) authenticate(ctx context.Context, p struct{ MethodID string }) (handlerResult, error) {
	if p.MethodID != keyMethod && p.MethodID != loginMethod {
		return handlerResult{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "there is no authentication method %q: use %q", p.MethodID, keyMethod)
	}
	err := h.registry.Ready(ctx)
	return handlerResult{after: h.authUpdate(ctx)}, err
}

// explainMissingKey repeats a prompt's error in the conversation, because Zed
// shows its buttons for logging in but drops the error's text.
func (e *editor) explainMissingKey(sessionID string, err error) {
	switch {
	case !e.can.hidesAuthError:
	case errors.Is(err, agent.ErrNoKey):
		e.update(sessionID, acp.UpdateAgentMessageText(view.Sentences("belay has "+err.Error())+"\n\n"))
	case errors.Is(err, fault.ErrWrongKey):
		notice := session.Notice{Level: session.LevelError, Text: "The API key was refused. " + err.Error()}
		e.update(sessionID, acp.UpdateAgentMessageText("\n\n"+view.Notice(notice)+"\n\n"))
	}
}

func (h *handlers) logout(ctx context.Context, _ struct{}) (handlerResult, error) {
	err := h.registry.Logout(ctx)
	return handlerResult{after: h.authUpdate(ctx)}, err
}
