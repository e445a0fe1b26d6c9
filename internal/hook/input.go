package hook

import (
	"cmp"
	"slices"

	"github.com/belay/belay/internal/claudecode"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
)

// An input is what one run of a hook reads: the event, and the same in Claude Code's fields.
type input struct {
	Event
	SessionID      string `json:"session_id"`
	TranscriptPath string `json:"transcript_path"` // belay keeps no such file, but scripts expect the key
	EventName      string `json:"hook_event_name,omitempty"`
	PermissionMode string `json:"permission_mode,omitempty"`

	ToolName     string         `json:"tool_name,omitempty"`
	ToolInput    map[string]any `json:"tool_input,omitzero"`
	ToolUseID    string         `json:"tool_use_id,omitempty"`
	ToolResponse *toolResponse  `json:"tool_response,omitempty"`
	Error        string         `json:"error,omitempty"`

	Source           string `json:"source,omitempty"`
	StopHookActive   *bool  `json:"stop_hook_active,omitempty"`
	NotificationType string `json:"notification_type,omitempty"`
	Message          string `json:"message,omitempty"`
}

type toolResponse struct {
	Success  bool   `json:"success"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	FilePath string `json:"filePath,omitempty"`
}

var claudeModes = map[permission.Mode]string{
	permission.ModePlan: "plan", permission.ModeAsk: "default", permission.ModeEdit: "acceptEdits",
	permission.ModeAuto: "auto", permission.ModeFull: "bypassPermissions",
}

// Matching returns the hooks that are for an event.
func Matching(all []config.Hook, e Event) []config.Hook {
	return slices.DeleteFunc(slices.Clone(all), func(h config.Hook) bool { return len(inputs(h, e)) == 0 })
}

// inputs returns what a hook reads in each of its runs. It has none if it is not for the event.
func inputs(h config.Hook, e Event) []input {
	in := newInput(e)
	subject := cmp.Or(in.Source, in.NotificationType)
	switch {
	case h.Claude != nil && h.Claude.Event != in.EventName:
		return nil
	case h.Claude != nil && subject != "" && !h.MatchesName(subject):
		return nil
	case h.Claude != nil && subject != "", e.Event == SessionStart, e.Event == Prompt, e.Event == TurnEnd:
		return []input{in}
	}
	var all []input
	for _, call := range claudeCalls(e) {
		name, matches := call.nameFor(h, e.Tool)
		if !matches || h.Claude != nil && !call.meets(h.Claude.If, e) {
			continue
		}
		in.ToolName, in.ToolInput, in.ToolUseID = name, call.input, e.Call
		if e.State != "" {
			in.ToolResponse = &toolResponse{Success: in.Error == "", Stdout: e.Output, FilePath: call.path}
		}
		all = append(all, in)
	}
	if h.Claude == nil && e.Event != BeforeTool { // belay's own fields tell of all files at once
		return all[:min(len(all), 1)]
	}
	return all
}

func newInput(e Event) input {
	in := input{Event: e, SessionID: e.Session, PermissionMode: claudeModes[e.Mode]}
	switch e.Event {
	case SessionStart:
		in.EventName, in.Source = claudecode.SessionStart, "startup"
		if e.IsResumed {
			in.Source = "resume"
		}
	case Prompt:
		in.EventName = claudecode.UserPromptSubmit
	case BeforeTool:
		in.EventName = claudecode.PreToolUse
	case AfterTool:
		in.EventName = claudecode.PostToolUse
		if e.State != string(session.Completed) {
			in.EventName, in.Error = claudecode.PostToolUseFailure, cmp.Or(e.Output, e.State)
		}
	case TurnEnd:
		in.StopHookActive = &e.HasObjected
		if e.StopReason == string(session.StopDone) {
			in.EventName = claudecode.Stop
		}
	case NeedsUser:
		in.EventName, in.Message = claudecode.Notification, "belay needs you: "+cmp.Or(e.Title, e.Reason)
		in.NotificationType = cmp.Or(map[string]string{"permission": "permission_prompt", "question": "elicitation_dialog"}[e.Reason], "idle_prompt")
	}
	return in
}
