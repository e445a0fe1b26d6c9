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
		AuthMethods: []acp.AuthMethod{{Agent: &acp.AuthMethodAgent{
			Id: keyMethod, Name: "API key",
			Description: new("Uses a provider's key from the environment, such as ANTHROPIC_API_KEY, or from belay's settings."),
		}}},
	}}, nil
}

func (c *conn) authenticate(p acp.AuthenticateRequest) (outcome, error) {
	if p.MethodId != keyMethod {
		return outcome{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "there is no authentication method %q: use %q", p.MethodId, keyMethod)
	}
	return outcome{}, c.agent.Ready(c.life)
}
