package acpserver

import (
	"encoding/json"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// v1 is the encoder for version 1 of ACP, in which messages have no IDs, and the
// reply to a prompt says how the turn ended.
type v1 struct {
	// switches and groups are set if the editor shows them among config options.
	switches, groups bool
}

const v1Capabilities = `{"loadSession":true,"promptCapabilities":{"image":true,"audio":false,"embeddedContext":true},"mcpCapabilities":{"http":true,"sse":true},` +
	`"auth":{"logout":{},"status":{}},"sessionCapabilities":{"list":{},"resume":{},"close":{},` + sharedSessionCapabilities + `}}`

func (v1) handshake(info *acp.Implementation, auth []authMethod) initializeResult {
	return initializeResult{Version: 1, V1Info: info, V1Capabilities: json.RawMessage(v1Capabilities), Auth: auth, Meta: json.RawMessage(extensions)}
}

func (e v1) opened(id string, options []session.Option) openResult {
	return openResult{ID: id, Modes: modes(options), Options: e.options(options)}
}

func (e v1) options(own []session.Option) []configOption {
	options := []configOption{}
	for _, o := range own {
		if len(o.Choices) == 0 && !e.switches {
			continue
		}
		option := newConfigOption(o)
		option.ID = o.ID
		if groups := groupChoices(o.Choices); e.groups && groups != nil {
			for i := range groups {
				groups[i].Group = groups[i].Name
			}
			option.Choices = groups
		}
		options = append(options, option)
	}
	return options
}

// optionsChanged gives a new mode in both forms, since an editor may show either.
func (e v1) optionsChanged(before, after []session.Option) []update {
	var updates []update
	if mode := modes(after).CurrentModeId; mode != modes(before).CurrentModeId {
		updates = append(updates, acp.SessionUpdate{CurrentModeUpdate: &acp.SessionCurrentModeUpdate{CurrentModeId: mode}})
	}
	return append(updates, optionsUpdate{"config_option_update", e.options(after)})
}

func (v1) commands(commands []session.SlashCommand) update { return newCommandsUpdate(commands) }

// userMessage sends nothing of the editor's own message, which that shows by itself.
func (v1) userMessage(_ string, content []block.Block, isOwn bool) []update {
	if isOwn {
		return nil
	}
	var updates []update
	for _, b := range content {
		updates = append(updates, chunk{Kind: "user_message_chunk", Content: b})
	}
	return updates
}

func (v1) chunk(kind, _, text string) update { return chunk{Kind: kind, Content: block.Text(text)} }

func (v1) retraction(string) []update { return nil }

func (v1) plan(entries []acp.PlanEntry) update { return acp.UpdatePlan(entries...) }

func (v1) newCall(u callUpdate) update {
	u.Kind = "tool_call"
	return u
}

func (v1) changedCall(u callUpdate, _ *view.Card) update {
	u.Kind = "tool_call_update"
	return u
}

func (v1) diff(d session.Diff) callContent {
	content := callContent{Type: "diff", Path: d.Path, New: &d.New}
	if !d.Created {
		content.Old = &d.Old
	}
	return content
}

func (v1) permissionRequest(about target, call callUpdate, options []acp.PermissionOption) permissionRequest {
	return permissionRequest{target: about, Call: &call, Options: options}
}

func (v1) state(sessionState) []update { return nil }

func (v1) replayEnd() []update { return nil }

func modes(options []session.Option) *acp.SessionModeState {
	var state acp.SessionModeState
	for _, o := range options {
		if o.ID != modeOption {
			continue
		}
		state.CurrentModeId = acp.SessionModeId(o.Value)
		for _, c := range o.Choices {
			state.AvailableModes = append(state.AvailableModes, acp.SessionMode{Id: acp.SessionModeId(c.Value), Name: c.Name, Description: orNil(c.Description)})
		}
	}
	return &state
}

// terminalMeta is Zed's extension to v1, for a terminal that only displays.
type terminalMeta struct {
	Info   *terminalInfo   `json:"terminal_info,omitempty"`
	Output *terminalOutput `json:"terminal_output,omitempty"`
	Exit   *terminalExit   `json:"terminal_exit,omitempty"`
}

type terminalInfo struct {
	ID  string `json:"terminal_id"`
	Dir string `json:"cwd"`
}

type terminalOutput struct {
	ID   string `json:"terminal_id"`
	Data string `json:"data"`
}

type terminalExit struct {
	ID   string `json:"terminal_id"`
	Code *int   `json:"exit_code"`
}

func (v1) terminalStart(u *callUpdate, _, dir string) []update {
	u.Meta.Info = &terminalInfo{u.ID, dir}
	return nil
}

func (v1) terminalOutput(call, text string, running bool) update {
	u := callUpdate{Kind: "tool_call_update", ID: call, Meta: terminalMeta{Output: &terminalOutput{call, text}}}
	if running {
		u.Status = acp.ToolCallStatusInProgress // Zed marks every running call as cancelled when a turn is
	}
	return u
}

func (v1) terminalExit(u *callUpdate, code *int) []update {
	u.Meta.Exit = &terminalExit{u.ID, code}
	return nil
}
