package acpserver

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/paths"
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
		shown := d
		shown.Old, shown.New = withoutCR(redact.String(d.Old)), withoutCR(redact.String(d.New))
		if label := diffLabel(d, shown, diffs); label != "" {
			u.Content = append(u.Content, markdownContent(label))
		}
		u.Content = append(u.Content, encode.diff(shown))
		u.Locations = append(u.Locations, acp.ToolCallLocation{Path: d.Path, Line: orNil(int64(d.Line))})
	}
}

// withoutCR returns text with LF alone. With a CR in a diff, Zed shows each line as changed, or crashes.
func withoutCR(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.ReplaceAll(text, "\r", `\r`)
}

// diffLabel says what an editor's drawing of one of a call's diffs does not, or returns "".
func diffLabel(d, shown session.Diff, all []session.Diff) string {
	var words []string
	if len(all) > 1 { // Zed draws them one below the other, without their paths
		folder := filepath.Dir(d.Path)
		for slices.ContainsFunc(all, func(other session.Diff) bool { return !paths.Within(folder, other.Path) }) && folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
		}
		words = append(words, view.Inline(view.Line(paths.Short(folder, d.Path))))
	}
	switch {
	case d.Old != d.New && shown.Old == shown.New && strings.Count(d.Old, "\r") != strings.Count(d.New, "\r"):
		words = append(words, "only the line ends change")
	case len(all) > 1 && d.Created:
		words = append(words, "new file")
	case len(all) > 1 && d.Deleted:
		words = append(words, "deleted")
	}
	return strings.Join(words, ": ")
}

func markdownContent(text string) callContent {
	return callContent{Type: "content", Content: block.Text(text)}
}

func textContent(text string) callContent {
	return markdownContent(view.Fence(text))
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
