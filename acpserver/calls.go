package acpserver

import (
	"cmp"
	"encoding/json"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A callUpdate announces a tool call or replaces what the editor shows of it.
type callUpdate struct {
	Kind      string                 `json:"sessionUpdate,omitempty"`
	ID        string                 `json:"toolCallId"`
	Title     string                 `json:"title,omitempty"`
	Name      string                 `json:"name,omitempty"`
	Activity  session.Activity       `json:"kind,omitempty"`
	Status    acp.ToolCallStatus     `json:"status,omitempty"`
	Content   []callContent          `json:"content,omitzero"`
	Locations []acp.ToolCallLocation `json:"locations,omitempty"`
	Input     json.RawMessage        `json:"rawInput,omitempty"`
	Controls  json.RawMessage        `json:"capabilities,omitempty"`
	Meta      terminalMeta           `json:"_meta,omitzero"`
}

type callContent struct {
	Type     string      `json:"type"`
	Content  block.Block `json:"content,omitzero"`
	Terminal string      `json:"terminalId,omitempty"`
	// These are a diff's in v1,
	Path string  `json:"path,omitempty"`
	Old  *string `json:"oldText,omitempty"`
	New  *string `json:"newText,omitempty"`
	// and these in v2.
	Changes []fileChange `json:"changes,omitempty"`
	Patch   *patch       `json:"patch,omitempty"`
}

func (u *callUpdate) addDiffs(diffs []session.Diff, encode encoder) {
	if len(diffs) > 0 {
		u.Locations = nil // the diffs know the lines too
	}
	for _, d := range diffs {
		d.Old, d.New = redact.String(d.Old), redact.String(d.New)
		u.Content = append(u.Content, encode.diff(d))
		u.Locations = append(u.Locations, acp.ToolCallLocation{Path: d.Path, Line: orNil(int64(d.Line))})
	}
}

func textContent(text string) callContent {
	return callContent{Type: "content", Content: block.Text(view.Fence(text))}
}

// title makes a line safe for editors, which read it as Markdown unless it is a command's.
func title(call session.ToolCall, line string) string {
	if call.Activity == session.Executing {
		return line
	}
	return view.Inline(line)
}

func newCallUpdate(call session.ToolCall) callUpdate {
	u := callUpdate{
		ID: call.ID, Title: title(call, view.Line(call.Title)), Name: view.Line(call.Name),
		Activity: cmp.Or(call.Activity, "other"), Status: acp.ToolCallStatusPending,
	}
	if fold.IsObject(call.Input) {
		u.Input = redact.JSON(json.RawMessage(call.Input))
	}
	for _, l := range call.Locations {
		u.Locations = append(u.Locations, acp.ToolCallLocation{Path: l.Path, Line: orNil(int64(l.Line))})
	}
	return u
}

func status(state session.TaskState) acp.ToolCallStatus {
	switch {
	case state == "":
		return acp.ToolCallStatusPending
	case state == session.Completed:
		return acp.ToolCallStatusCompleted
	case state.Ended():
		return acp.ToolCallStatusFailed
	}
	return acp.ToolCallStatusInProgress
}
