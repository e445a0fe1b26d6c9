package acpserver

import (
	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/buildinfo"
	"github.com/belay/belay/internal/jsonrpc"
)

// keyMethod comes first among the ways to authenticate, because some editors
// always call the first: it succeeds quietly when there is a key.
const keyMethod = "api-key"

// initialize answers version 1 to any version: an editor that cannot speak it hangs up.
func (c *conn) initialize(p acp.InitializeRequest) (outcome, error) {
	if !c.initialized { // handlers may be reading the capabilities by now
		c.initialized, c.caps = true, p.ClientCapabilities
	}
	return outcome{result: acp.InitializeResponse{
		ProtocolVersion: 1,
		AgentInfo:       &acp.Implementation{Name: "belay", Title: new("belay"), Version: buildinfo.Version()},
		AgentCapabilities: acp.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    acp.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: acp.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: acp.SessionCapabilities{
				List:   &acp.SessionListCapabilities{},
				Resume: &acp.SessionResumeCapabilities{},
				Close:  &acp.SessionCloseCapabilities{},
				Delete: &acp.SessionDeleteCapabilities{},
			},
		},
		AuthMethods: c.authMethods(),
	}}, nil
}

const loginMethod = "login"

func (c *conn) authMethods() []acp.AuthMethod {
	methods := []acp.AuthMethod{{Agent: &acp.AuthMethodAgent{
		Id: keyMethod, Name: "API key",
		Description: new("Uses a provider's key from `belay login`, from the environment, or from belay's settings."),
	}}}
	if c.caps.Auth.Terminal {
		// Editors append these to the agent's command, so `belay acp login` exists too.
		methods = append(methods, acp.AuthMethod{Terminal: &acp.AuthMethodTerminalInline{
			Type: "terminal", Id: loginMethod, Name: "Enter an API key", Args: []string{"login"},
		}})
	}
	return methods
}

func (c *conn) authenticate(p acp.AuthenticateRequest) (outcome, error) {
	if p.MethodId != keyMethod && p.MethodId != loginMethod {
		return outcome{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "there is no authentication method %q: use %q", p.MethodId, keyMethod)
	}
	return outcome{}, c.agent.Ready(c.life)
}
