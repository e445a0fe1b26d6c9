package acpserver

import (
	"encoding/json"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// abilities are what the editor can do, as it advertises or as its version of ACP implies. belay
// uses no feature beyond them.
type abilities struct {
	read, write         bool // files
	forms, urls         bool // elicitations
	terminalLogin       bool
	notices, compaction bool
	batches             bool // of JSON-RPC
	// messageIDs is set for an editor that keeps messages apart by their IDs.
	messageIDs bool
	// states is set for one that is told when work starts and how it ends, with or without a prompt.
	states bool
	// buttonsOnCard is set for one that puts a request for permission on its call's card.
	buttonsOnCard bool
	// commandLogin is set for one that runs the command in an auth method's
	// _meta, as Zed does.
	commandLogin bool
	// hidesAuthError is set for one that shows its buttons for logging in, but not the error's text.
	hidesAuthError bool
	// terminals is set for one that draws a command's output as a terminal.
	terminals bool
	// queuesPrompts is set for one that holds a message back until the turn ends,
	// and shows work outside a turn.
	queuesPrompts bool
	// answersByKey is set for one whose key for "allow" answers the oldest request, on screen or not.
	answersByKey bool
	// hidesIdleWork is set for one that has no sign of work outside a prompt's turn.
	hidesIdleWork bool
	// dropsIdleUpdates is set for one that drops updates outside a turn.
	dropsIdleUpdates bool
	// cutsTitles is set for one that shows a call's title up to its first colon, unless it is code.
	cutsTitles bool
	// records is set for one of belay's own clients.
	records *extension.Records
}

// negotiated holds all that initialize decides.
type negotiated struct {
	can     abilities
	encode  encoder
	methods map[string]handler
}

// A capability is advertised as true or as an object. Anything else means no, so that no shape from
// a later schema fails the handshake.
type capability bool

func (f *capability) UnmarshalJSON(data []byte) error {
	*f = data[0] == 't' || data[0] == '{'
	return nil
}

type capabilities struct {
	FS          struct{ ReadTextFile, WriteTextFile capability }
	Auth        struct{ Terminal capability }
	Elicitation struct{ Form, URL capability }
	Session     struct {
		Notices, Compaction capability
		ConfigOptions       *struct{ Boolean capability }
	}
	Meta struct {
		TerminalAuth   capability         `json:"terminal-auth"`
		TerminalOutput capability         `json:"terminal_output"`
		Records        *extension.Records `json:"belay_records"`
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

// negotiate falls back to version 1 for a version that it does not know. An editor that cannot speak
// that disconnects.
func (p initializeParams) negotiate() negotiated {
	// Some editors ask for the newest version that their library knows, but send v1's fields.
	if p.ProtocolVersion == 2 && (p.Info != nil || p.ClientCapabilities == nil) {
		return p.negotiateV2()
	}
	return p.negotiateV1()
}

func (p initializeParams) negotiateV1() negotiated {
	c := parseCapabilities(p.ClientCapabilities)
	can := p.sharedAbilities(c)
	can.read, can.write = bool(c.FS.ReadTextFile), bool(c.FS.WriteTextFile)
	can.notices, can.compaction = bool(c.Session.Notices), bool(c.Session.Compaction)
	can.terminals = bool(c.Meta.TerminalOutput)
	can.records = c.Meta.Records
	can.buttonsOnCard = true
	can.hidesAuthError = can.commandLogin
	can.answersByKey, can.hidesIdleWork = can.queuesPrompts, can.queuesPrompts
	options := c.Session.ConfigOptions
	return negotiated{can, v1{switches: bool(orZero(options).Boolean), groups: options != nil}, v1Methods()}
}

func (p initializeParams) negotiateV2() negotiated {
	can := p.sharedAbilities(parseCapabilities(p.Capabilities))
	can.notices, can.compaction = true, true
	can.batches, can.messageIDs, can.states, can.terminals = true, true, true, true
	return negotiated{can, v2{}, v2Methods()}
}

func parseCapabilities(data json.RawMessage) capabilities {
	var c capabilities
	_ = json.Unmarshal(data, &c) // what cannot be read is not advertised
	return c
}

func (p initializeParams) sharedAbilities(c capabilities) abilities {
	codeCompanion := strings.HasPrefix(p.ClientInfo.Name, "CodeCompanion")
	return abilities{
		forms:            bool(c.Elicitation.Form),
		urls:             bool(c.Elicitation.URL),
		terminalLogin:    bool(c.Auth.Terminal),
		commandLogin:     bool(c.Meta.TerminalAuth),
		queuesPrompts:    strings.EqualFold(p.ClientInfo.Name, "zed"),
		dropsIdleUpdates: codeCompanion,
		cutsTitles:       codeCompanion,
	}
}

// Both versions advertise these.
const (
	sharedSessionCapabilities = `"title":{},"delete":{},"fork":{},"additionalDirectories":{},"systemPrompt":{"mode":{"override":{}}}`
	extensions                = `{"steering":{"supported":true}}`
)

type initializeResult struct {
	Version        int                 `json:"protocolVersion"`
	V1Info         *acp.Implementation `json:"agentInfo,omitempty"`
	V1Capabilities json.RawMessage     `json:"agentCapabilities,omitempty"`
	V2Info         *acp.Implementation `json:"info,omitempty"`
	V2Capabilities json.RawMessage     `json:"capabilities,omitempty"`
	Auth           []authMethod        `json:"authMethods"`
	Meta           json.RawMessage     `json:"_meta"`
}

func (c *conn) initialize(params json.RawMessage) (initializeResult, error) {
	p, err := jsonrpc.DecodeParams[initializeParams](params)
	if err != nil {
		return initializeResult{}, err
	}
	if !c.editor.initialized() { // later, handlers may be reading it
		c.editor.negotiated, c.editor.initializeParams = p.negotiate(), params
	}
	info := &acp.Implementation{Name: "belay", Title: new("belay"), Version: config.BelayVersion()}
	return c.editor.encode.handshake(info, authMethods(c.editor.can)), nil
}
