package hook

import (
	"encoding/json"

	"github.com/belay/belay/internal/permission"
)

// The events, by their names in the settings.
const (
	SessionStart = "sessionStart"
	Prompt       = "prompt"
	BeforeTool   = "beforeTool"
	AfterTool    = "afterTool"
	TaskEnd      = "taskEnd"
	TurnEnd      = "turnEnd"
	NeedsUser    = "needsUser"
)

// An Event is what a hook reads from its stdin.
type Event struct {
	Event   string `json:"event"`
	Session string `json:"sessionId"`
	Dir     string `json:"cwd"`

	Tool  string          `json:"tool,omitempty"`
	Call  string          `json:"callId,omitempty"`
	Title string          `json:"title,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// Paths are the files that the call names.
	Paths  []string `json:"paths,omitempty"`
	State  string   `json:"state,omitempty"`
	Output string   `json:"output,omitempty"`

	StopReason string `json:"stopReason,omitempty"`
	// Outcome says how the work has ended, unless it goes on in another turn.
	Outcome string `json:"outcome,omitempty"`
	// Reason is why the user is needed: permission, question or paused.
	Reason string `json:"reason,omitempty"`
	// Request is what `belay sessions answer` takes to answer just that.
	Request string `json:"requestId,omitempty"`

	// Prompt is what the user has sent.
	Prompt string `json:"prompt,omitempty"`
	// These reach a hook only under Claude Code's names. IsResumed is set if the session has a history,
	// and HasObjected if a hook has sent the model back to work in this turn.
	Mode        permission.Mode `json:"-"`
	IsResumed   bool            `json:"-"`
	HasObjected bool            `json:"-"`
}
