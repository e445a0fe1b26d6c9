package acpserver

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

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

type fileChange struct {
	Operation string `json:"operation"`
	Path      string `json:"path"`
}

type patch struct {
	Format string `json:"format"`
	Text   string `json:"text"`
}

func diffContent(d session.Diff, v2 bool) callContent {
	content := callContent{Type: "diff"}
	d.Old, d.New = redact.String(d.Old), redact.String(d.New)
	switch {
	case v2 && d.Created:
		content.Changes, content.Patch = []fileChange{{"add", d.Path}}, &patch{"git_patch", view.Patch(d)}
	case v2:
		content.Changes, content.Patch = []fileChange{{"modify", d.Path}}, &patch{"git_patch", view.Patch(d)}
	case d.Created:
		content.Path, content.New = d.Path, &d.New
	default:
		content.Path, content.Old, content.New = d.Path, &d.Old, &d.New
	}
	return content
}

func (u *callUpdate) addDiffs(diffs []session.Diff, v2 bool) {
	if len(diffs) > 0 {
		u.Locations = nil // the diffs know the lines too
	}
	for _, d := range diffs {
		u.Content = append(u.Content, diffContent(d, v2))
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

func introduce(call session.ToolCall) callUpdate {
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

// showCard leaves out, in a replay, the states between a call's first and its last.
func (f *frontend) showCard(card *view.Card, cause session.Event) {
	if call, ok := cause.(session.ToolCall); ok {
		u := introduce(call)
		if u.Kind, f.midSpeech = "tool_call", false; f.conn.can.v2 {
			u.Kind = "tool_call_update"
		}
		if f.isTerminal(call) {
			f.openTerminal(&u, call)
		}
		f.send(u)
		return
	}
	if f.replaying {
		f.unsent = slices.DeleteFunc(f.unsent, func(other *view.Card) bool { return other == card })
		if !card.State.Ended() {
			f.unsent = append(f.unsent, card)
			return
		}
	}
	f.updateCard(card)
}

// updateCard sends title, status and content every time, since editors replace them.
func (f *frontend) updateCard(card *view.Card) {
	f.completeVisits(card)
	if !card.State.Ended() && !f.conn.can.v2 && f.showsButtons(card.ID) {
		return // a new status would take the buttons away
	}
	if f.isTerminal(card.ToolCall) {
		f.updateTerminal(card)
		return
	}
	u := callUpdate{Kind: "tool_call_update", ID: card.ID, Title: title(card.ToolCall, card.Headline()), Status: status(card.State), Content: []callContent{}}
	if f.conn.can.cutsTitles {
		u.Title = "`" + strings.ReplaceAll(card.Headline(), "`", "'") + "`"
	}
	if f.conn.can.v2 && (!card.Private || card.State.Ended()) { // a subagent's call is cancelled with the subagent
		u.addControls(card.State)
	}
	if u.addDiffs(card.Diffs, f.conn.can.v2); card.Diffs != nil && card.State == session.Completed {
		f.send(u) // the diff says it all
		return
	}
	if news := strings.TrimSpace(cmp.Or(card.Output, card.Message)); news != "" {
		u.Content = append(u.Content, textContent(news))
	}
	for _, p := range card.Result {
		switch {
		case p.Type == session.TextPart || p.Type == session.ResourcePart && p.Data == nil:
			u.Content = append(u.Content, textContent(p.Text))
		default:
			p.Name, p.MIME, p.URI = view.Line(p.Name), view.Line(p.MIME), strings.Join(strings.Fields(view.Clean(p.URI)), "%20")
			u.Content = append(u.Content, callContent{Type: "content", Content: block.Of(p)})
		}
	}
	f.send(u)
}

// addControls says what v2 can: that a call may be cancelled, or has been.
func (u *callUpdate) addControls(state session.TaskState) {
	switch {
	case state == session.Cancelled:
		u.Status, u.Controls = "cancelled", json.RawMessage(`null`)
	case state.Ended():
		u.Controls = json.RawMessage(`null`)
	case state != "":
		u.Controls = json.RawMessage(`{"cancel":{}}`)
	}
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
