package acpserver

import (
	"encoding/json"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/buildinfo"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// abilities are what the editor has said that it can do. belay uses no more.
type abilities struct {
	v2                  bool
	read, write         bool // files
	forms, urls         bool // elicitations
	terminalLogin       bool
	notices, compaction bool
	switches, groups    bool // among config options
	// commandLogin is set for an editor that runs the command in an auth method's
	// _meta, as Zed does.
	commandLogin bool
	// terminals is set for an editor that draws a command's output as a terminal.
	terminals bool
	// queuesPrompts is set for one that holds a message back until the turn ends,
	// and shows work outside a turn.
	queuesPrompts bool
	// deafAtRest is set for an editor that drops updates outside a turn.
	deafAtRest bool
	// cutsTitles is set for one that shows a call's title up to its first colon, unless it is code.
	cutsTitles bool
}

// A flag is a capability, which is true or an object. Anything else means no,
// so that no shape from a later schema fails the handshake.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	*f = data[0] == 't' || data[0] == '{'
	return nil
}

type capabilities struct {
	FS          struct{ ReadTextFile, WriteTextFile flag }
	Auth        struct{ Terminal flag }
	Elicitation struct{ Form, URL flag }
	Session     struct {
		Notices, Compaction flag
		ConfigOptions       *struct{ Boolean flag }
	}
	Meta struct {
		TerminalAuth   flag `json:"terminal-auth"`
		TerminalOutput flag `json:"terminal_output"`
	} `json:"_meta"`
}

type initializeParams struct {
	ProtocolVersion uint16
	// These are v1's,
	ClientInfo         struct{ Name string }
	ClientCapabilities json.RawMessage
	// and these v2's.
	Info, Capabilities json.RawMessage
}

func (p initializeParams) abilities() abilities {
	// Some editors ask for the newest version that their library knows, in v1's words.
	v2 := p.ProtocolVersion == 2 && (p.Info != nil || p.ClientCapabilities == nil)
	var c capabilities
	if v2 {
		p.ClientCapabilities = p.Capabilities
	}
	_ = json.Unmarshal(p.ClientCapabilities, &c) // what cannot be read is not advertised
	options := c.Session.ConfigOptions
	codeCompanion := strings.HasPrefix(p.ClientInfo.Name, "CodeCompanion")
	return abilities{
		terminals: !v2 && bool(c.Meta.TerminalOutput), queuesPrompts: strings.EqualFold(p.ClientInfo.Name, "zed"),
		v2: v2, read: !v2 && bool(c.FS.ReadTextFile), write: !v2 && bool(c.FS.WriteTextFile),
		forms: bool(c.Elicitation.Form), urls: bool(c.Elicitation.URL), terminalLogin: bool(c.Auth.Terminal),
		notices: v2 || bool(c.Session.Notices), compaction: v2 || bool(c.Session.Compaction),
		switches: v2 || bool(orZero(options).Boolean), groups: v2 || options != nil,
		commandLogin: bool(c.Meta.TerminalAuth),
		deafAtRest:   codeCompanion, cutsTitles: codeCompanion,
	}
}

const (
	sharedSession = `"delete":{},"fork":{},"additionalDirectories":{},"systemPrompt":{"mode":{"override":{}}}`
	v1Offer       = `{"loadSession":true,"promptCapabilities":{"image":true,"audio":false,"embeddedContext":true},"mcpCapabilities":{"http":true,"sse":true},` +
		`"auth":{"logout":{}},"sessionCapabilities":{"list":{},"resume":{},"close":{},` + sharedSession + `}}`
	v2Offer    = `{"auth":{},"session":{"prompt":{"image":{},"embeddedContext":{}},"mcp":{"stdio":{},"http":{}},` + sharedSession + `}}`
	extensions = `{"steering":{"supported":true}}`
)

type initializeResult struct {
	Version int                 `json:"protocolVersion"`
	V1Info  *acp.Implementation `json:"agentInfo,omitempty"`
	V1Offer json.RawMessage     `json:"agentCapabilities,omitempty"`
	V2Info  *acp.Implementation `json:"info,omitempty"`
	V2Offer json.RawMessage     `json:"capabilities,omitempty"`
	Auth    []authMethod        `json:"authMethods"`
	Meta    json.RawMessage     `json:"_meta"`
}

// initialize answers version 1 to one that it does not know: an editor that
// cannot speak it hangs up.
func (c *conn) initialize(params json.RawMessage) (initializeResult, error) {
	p, err := jsonrpc.DecodeParams[initializeParams](params)
	if err != nil {
		return initializeResult{}, err
	}
	if c.methods == nil { // later, handlers may be reading these
		c.can = p.abilities()
		c.methods = methods(c.can.v2)
	}
	info := &acp.Implementation{Name: "belay", Title: new("belay"), Version: buildinfo.Version()}
	result := initializeResult{Version: 1, V1Info: info, V1Offer: json.RawMessage(v1Offer)}
	if c.can.v2 {
		result = initializeResult{Version: 2, V2Info: info, V2Offer: json.RawMessage(v2Offer)}
	}
	result.Auth, result.Meta = c.authMethods(), json.RawMessage(extensions)
	return result, nil
}
