package acpserver

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// keyMethod comes first among the ways to authenticate, because some editors
// always call the first: it succeeds quietly when there is a key.
const keyMethod = "api-key"

// A terminalLogin is a way to authenticate for which the editor runs belay in a terminal.
type terminalLogin struct {
	id, name string
	// provider is set for a log-in with a browser.
	provider string
}

var terminalLogins = []terminalLogin{
	{"login", "Enter an API key", ""},
	{"login-chatgpt", "Continue with ChatGPT", config.ChatGPT}, // the words that OpenAI asks for
	{"login-openrouter", "Log in to OpenRouter", config.OpenRouter},
}

func (l terminalLogin) args() []string { return strings.Fields("login " + l.provider) }

func (l terminalLogin) commandLine() string { return "belay " + strings.Join(l.args(), " ") }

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

// command returns nil if belay cannot find its own program.
func (l terminalLogin) command() *loginCommand {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	// The terminal lacks the variables of the agent's entry in the editor's
	// settings, and would store the key where this process does not look.
	env := map[string]string{}
	for _, name := range []string{"BELAY_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "BROWSER", login.StandInVariable} {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	if l.provider != "" {
		env[login.PauseVariable] = "1"
	}
	return &loginCommand{Path: self, Args: l.args(), Env: env, Label: l.commandLine()}
}

func authMethods(can abilities) []authMethod {
	check := authMethod{ID: keyMethod, Name: "API key", Description: "Uses a provider's key from `belay login`, from the environment, or from belay's settings."}
	var logins []authMethod
	for _, l := range terminalLogins {
		method := authMethod{ID: l.id, Name: l.name, Description: "Runs `" + l.commandLine() + "` in a terminal."}
		if can.terminalLogin {
			// Editors append these to the agent's command, so `belay acp login` exists too.
			method.Type, method.Args = "terminal", l.args()
		}
		if can.commandLogin {
			method.Meta.Command = l.command()
		}
		if can.terminalLogin || method.Meta.Command != nil {
			logins = append(logins, method)
		}
	}
	if len(logins) == 0 {
		return []authMethod{check}
	}
	check.Name = "Check again" // beside the other buttons, "API key" would not say what this one does
	if logins[0].Meta.Command != nil {
		return append(logins, check) // Zed calls none by itself, and highlights the first
	}
	return append([]authMethod{check}, logins...)
}

func (h *handlers) authenticate(ctx context.Context, p struct{ MethodID string }) (handlerResult, error) {
	if p.MethodID != keyMethod && !slices.ContainsFunc(terminalLogins, func(l terminalLogin) bool { return l.id == p.MethodID }) {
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
		if errors.Is(err, login.ErrLoggedOut) {
			notice.Text = err.Error()
		}
		e.update(sessionID, acp.UpdateAgentMessageText("\n\n"+view.Notice(notice)+"\n\n"))
	}
}

func (h *handlers) logout(ctx context.Context, _ struct{}) (handlerResult, error) {
	err := h.registry.Logout(ctx)
	if errors.Is(err, login.ErrNotRevoked) { // an error would tell the editor that the user is still logged in
		slog.Warn("logout", "error", err)
		err = nil
	}
	return handlerResult{after: h.authUpdate(ctx)}, err
}
