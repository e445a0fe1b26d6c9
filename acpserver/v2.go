package acpserver

import (
	"cmp"
	"encoding/json"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// v2 is the encoder for version 2 of ACP, in which messages have IDs, and the
// session's state is an update like any other.
type v2 struct{}

const v2Capabilities = `{"auth":{"status":{}},"session":{"prompt":{"image":{},"embeddedContext":{}},"mcp":{"stdio":{},"http":{}},` + sharedSessionCapabilities + `}}`

func (v2) handshake(info *acp.Implementation, auth []authMethod) initializeResult {
	result := initializeResult{Version: 2, V2Info: info, V2Capabilities: json.RawMessage(v2Capabilities), Meta: json.RawMessage(extensions)}
	for _, m := range auth {
		m.ID, m.MethodID = "", m.ID
		m.Type = cmp.Or(m.Type, "agent")
		result.Auth = append(result.Auth, m)
	}
	return result
}

func (e v2) opened(id string, options []session.Option) openResult {
	return openResult{ID: id, Options: e.options(options)}
}

func (v2) options(own []session.Option) []configOption {
	options := []configOption{}
	for _, o := range own {
		option := newConfigOption(o)
		option.ConfigID = o.ID
		if groups := groupChoices(o.Choices); groups != nil {
			for i := range groups {
				groups[i].GroupID = groups[i].Name
			}
			option.Choices = groups
		}
		options = append(options, option)
	}
	return options
}

func (e v2) optionsChanged(_, after []session.Option) []update {
	return []update{optionsUpdate{"config_option_update", e.options(after)}}
}

func (v2) commands(commands []session.SlashCommand) update {
	u := newCommandsUpdate(commands)
	for i := range u.Commands {
		c := &u.Commands[i]
		c.Type = "command"
		if c.Input.Hint != "" {
			c.Input.Type = "text"
		}
	}
	return u
}

// A message replaces all that was sent under its ID.
type message struct {
	Kind    string        `json:"sessionUpdate"`
	ID      string        `json:"messageId"`
	Content []block.Block `json:"content"`
}

func (v2) userMessage(id string, content []block.Block, _ bool) []update {
	return []update{message{"user_message", id, content}}
}

func (v2) chunk(kind, id, text string) update { return chunk{kind, id, block.Text(text)} }

func (v2) retraction(id string) []update {
	return []update{message{"agent_message", id, []block.Block{}}}
}

type planUpdate struct {
	Kind string    `json:"sessionUpdate"`
	Plan planItems `json:"plan"`
}

type planItems struct {
	Type    string          `json:"type"`
	ID      string          `json:"planId"`
	Entries []acp.PlanEntry `json:"entries"`
}

func (v2) plan(entries []acp.PlanEntry) update {
	return planUpdate{"plan_update", planItems{"items", "plan", entries}}
}

func (v2) newCall(u callUpdate) update {
	u.Kind = "tool_call_update"
	return u
}

// changedCall adds that the call may be cancelled, or has been.
func (v2) changedCall(u callUpdate, card *view.Card) update {
	u.Kind = "tool_call_update"
	switch {
	case card.State == session.Cancelled:
		u.Status, u.Controls = "cancelled", json.RawMessage(`null`)
	case card.State.Ended():
		u.Controls = json.RawMessage(`null`)
	case card.State != "" && !card.Private: // a subagent's call is cancelled with the subagent
		u.Controls = json.RawMessage(`{"cancel":{}}`)
	}
	return u
}

type fileChange struct {
	Operation string `json:"operation"`
	Path      string `json:"path"`
}

type patch struct {
	Format string `json:"format"`
	Text   string `json:"text"`
}

func (v2) diff(d session.Diff) callContent {
	change := fileChange{"modify", d.Path}
	if d.Created {
		change.Operation = "add"
	} else if d.Deleted {
		change.Operation = "delete"
	}
	return callContent{Type: "diff", Changes: []fileChange{change}, Patch: &patch{"git_patch", view.Patch(d)}}
}

type subject struct {
	Type string     `json:"type"`
	Call callUpdate `json:"toolCall"`
}

func (v2) permissionRequest(about target, call callUpdate, options []acp.PermissionOption) permissionRequest {
	call.Status = "" // a running call never goes back to pending
	return permissionRequest{target: about, Title: call.Title, Subject: &subject{"tool_call", call}, Options: options}
}

type stateUpdate struct {
	Kind       string             `json:"sessionUpdate"`
	State      string             `json:"state"`
	Background []backgroundWork   `json:"background"`
	Stop       session.StopReason `json:"stopReason,omitempty"`
	Error      *jsonrpc.Error     `json:"error,omitempty"`
}

type backgroundWork struct {
	Type string `json:"type"`
	Call string `json:"toolCallId"`
}

func (v2) state(s sessionState) []update {
	u := stateUpdate{Kind: "state_update", State: s.name, Background: []backgroundWork{}, Stop: s.stop, Error: s.err}
	for _, id := range s.background {
		u.Background = append(u.Background, backgroundWork{"tool_call", id})
	}
	return []update{u}
}

func (v2) replayEnd() []update { return []update{plainUpdate{Kind: "replay_complete"}} }

type terminalUpdate struct {
	Kind    string            `json:"sessionUpdate"`
	ID      string            `json:"terminalId"`
	Command string            `json:"command,omitempty"`
	Dir     string            `json:"cwd,omitempty"`
	Data    []byte            `json:"data,omitempty"`
	Output  *terminalSnapshot `json:"output,omitempty"`
	Exit    *exitStatus       `json:"exitStatus,omitempty"`
}

// A terminalSnapshot replaces all that a terminal shows. Its data is in base64.
type terminalSnapshot struct {
	Data string `json:"data"`
}

type exitStatus struct {
	Code *int `json:"exitCode,omitempty"`
}

// terminalStart empties the terminal, which an editor still has after a resume. The output follows from its start.
func (v2) terminalStart(u *callUpdate, command, dir string) []update {
	return []update{terminalUpdate{Kind: "terminal_update", ID: u.ID, Command: command, Dir: dir, Output: &terminalSnapshot{}}}
}

func (v2) terminalOutput(call, text string, _ bool) update {
	return terminalUpdate{Kind: "terminal_output_chunk", ID: call, Data: []byte(text)}
}

func (v2) terminalExit(u *callUpdate, code *int) []update {
	return []update{terminalUpdate{Kind: "terminal_update", ID: u.ID, Exit: &exitStatus{code}}}
}
