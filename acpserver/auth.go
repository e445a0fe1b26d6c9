package acpserver

import (
	"cmp"
	"context"

	"github.com/belay/belay/internal/jsonrpc"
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
}

func (c *conn) authMethods() []authMethod {
	methods := []authMethod{{ID: keyMethod, Name: "API key", Description: "Uses a provider's key from `belay login`, from the environment, or from belay's settings."}}
	if c.can.terminalLogin {
		// Editors append these to the agent's command, so `belay acp login` exists too.
		methods = append(methods, authMethod{ID: loginMethod, Type: "terminal", Name: "Enter an API key", Args: []string{"login"}})
	}
	for i := range methods {
		if m := &methods[i]; c.can.v2 {
			m.ID, m.MethodID, m.Type = "", m.ID, cmp.Or(m.Type, "agent")
		}
	}
	return methods
}

func (c *conn) authenticate(ctx context.Context, p struct{ MethodID string }) (outcome, error) {
	if p.MethodID != keyMethod && p.MethodID != loginMethod {
		return outcome{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "there is no authentication method %q: use %q", p.MethodID, keyMethod)
	}
	return outcome{}, c.agent.Ready(ctx)
}

func (c *conn) logout(ctx context.Context, _ struct{}) (outcome, error) {
	return outcome{}, c.agent.Logout(ctx)
}
