// Package session owns the vocabulary of a session: the events of its
// append-only log and the content that they carry.
//
// These types are the stored format as well as the Go API. A field is never
// renamed or given another meaning. Later versions add events, so a type
// switch over [Event] should ignore what it does not know.
package session

import (
	"encoding/json"
	"time"
)

// An Event is one fact in a session's log.
type Event interface {
	// Kind is the event's name in the store and in JSON output.
	Kind() string
	event()
}

// A Record is an event and the time at which it happened.
type Record struct {
	At    time.Time
	Event Event
}

// Prompt is a message from the user. It opens a turn, or joins the open one.
type Prompt struct {
	Content []Part `json:"content"`
	// Typed is the slash command that Content stands for, if it does.
	Typed string `json:"typed,omitempty"`
	Origin
}

// Origin names a message from the user.
type Origin struct {
	ID string `json:"id,omitempty"`
	// Key is the sender's name for it, by which a resend is known.
	Key string `json:"key,omitempty"`
}

// Woken opens a turn without a prompt, for news of a background task.
type Woken struct{}

// Command is a slash command that belay answers itself. It opens no turn and
// the model does not see it.
type Command struct {
	Text string `json:"text"`
	Origin
}

// StepStart marks a request to the model. Whatever waited for the model's
// attention enters the history here.
type StepStart struct{}

// Text is a piece of the model's answer.
type Text struct {
	Text string `json:"text"`
}

// Reasoning is a piece of the model's thinking. A Seal ends the thought.
type Reasoning struct {
	Text string `json:"text,omitempty"`
	Seal *Seal  `json:"seal,omitempty"`
}

// A Seal is what a provider wants back with a thought. It means nothing to
// any other provider.
type Seal struct {
	Provider string `json:"provider"`
	// Signature is bytes because Google's are not valid UTF-8.
	Signature []byte `json:"signature,omitempty"`
	Encrypted string `json:"encrypted,omitempty"`
	ID        string `json:"id,omitempty"`
}

// StepEnd marks the end of the model's reply.
type StepEnd struct {
	Usage Usage  `json:"usage"`
	Model string `json:"model,omitempty"`
	// Cost is in US dollars, and zero if the model has no known price.
	Cost float64 `json:"cost,omitempty"`
}

// Usage counts tokens. Input leaves out those read from or written to a cache.
type Usage struct {
	Input      int64 `json:"input,omitempty"`
	Output     int64 `json:"output,omitempty"`
	CacheRead  int64 `json:"cacheRead,omitempty"`
	CacheWrite int64 `json:"cacheWrite,omitempty"`
}

// Prompt returns all the tokens that the model read.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// SideRequest counts a request to a model that is no part of the conversation.
type SideRequest struct {
	Purpose string  `json:"purpose"`
	Cost    float64 `json:"cost,omitempty"`
	Usage   Usage   `json:"usage"`
}

// ToolsLoaded adds tools that the model has searched for to those that it is offered.
type ToolsLoaded struct {
	Names []string `json:"names"`
}

// ToolCall is a request to run a tool. Exactly one [ToolResult] ends it.
type ToolCall struct {
	// ID is belay's name for the call, and for the task that it may become.
	ID string `json:"id"`
	// ModelID is the provider's name for it: maybe empty, maybe not unique.
	ModelID string `json:"modelId,omitempty"`
	Name    string `json:"name"`
	// Input is the arguments as the model wrote them, valid JSON or not.
	Input string `json:"input"`
	// Direct is set when the user made the call, and not the model.
	Direct bool `json:"direct,omitempty"`
	// Private is set for a matter between belay and the user, which the model never sees.
	Private bool `json:"private,omitempty"`
	Display
}

// Display is how a call is shown to the user.
type Display struct {
	Title     string     `json:"title,omitempty"`
	Activity  Activity   `json:"activity,omitempty"`
	Locations []Location `json:"locations,omitempty"`
}

// An Activity sorts calls for an editor's icons.
type Activity string

// The activities. The empty one is "other".
const (
	Reading   Activity = "read"
	Editing   Activity = "edit"
	Searching Activity = "search"
	Executing Activity = "execute"
	Thinking  Activity = "think"
)

// A Location is a place in a file that a call touches.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// Permission is the user's answer about a call.
type Permission struct {
	Call    string `json:"call"`
	Allowed bool   `json:"allowed"`
	// Grants are the rules that an "always" adds to the session.
	Grants []string `json:"grants,omitempty"`
	// Fingerprint stands for the tool's description as it was.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Revoked takes grants away.
type Revoked struct {
	Grants []string `json:"grants"`
}

// CallStarted is on disk before the call runs. A call without it never ran.
type CallStarted struct {
	Call string `json:"call"`
}

// TaskAccepted holds the handle by which a running call is found again.
type TaskAccepted struct {
	Call   string `json:"call"`
	Handle Handle `json:"handle"`
}

// A Handle names work that runs outside belay's process.
type Handle struct {
	// Source says who can follow the task, such as "mcp".
	Source string `json:"source"`
	// Server is the name of the server that runs it, if one does.
	Server string `json:"server,omitempty"`
	// TaskID is the task's name there.
	TaskID string `json:"taskId"`
	// Portable is set when the task needs no process that belay keeps up.
	Portable bool `json:"portable,omitempty"`
	// Detail is whatever else the source needs.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// TaskStatus is the newest word on a running call. It replaces the one before.
type TaskStatus struct {
	Call string `json:"call"`
	Progress
}

// Progress describes work under way.
type Progress struct {
	State   TaskState `json:"state,omitempty"`
	Message string    `json:"message,omitempty"`
	Done    float64   `json:"done,omitempty"`
	// Total is zero when it is not known.
	Total float64 `json:"total,omitempty"`
	// Output is the end of what the work has printed.
	Output string `json:"output,omitempty"`
}

// A TaskState says where a call stands.
type TaskState string

// The states of a running call, then those of an ended one.
const (
	Working       TaskState = "working"
	InputRequired TaskState = "input_required"
	Unreachable   TaskState = "unreachable"

	Completed TaskState = "completed"
	Failed    TaskState = "failed"
	Cancelled TaskState = "cancelled"
)

// Ended reports whether the state is final.
func (s TaskState) Ended() bool { return s == Completed || s == Failed || s == Cancelled }

// Yielded moves a running call to the background: the model works on.
type Yielded struct {
	Call string `json:"call"`
	// Unawaited is set if the turn does not wait for the call, as for a dev server.
	Unawaited bool `json:"unawaited,omitempty"`
}

// Question is something that a running call asks of the user.
type Question struct {
	Call string `json:"call"`
	// Key is the same whenever the call asks this question.
	Key     string `json:"key"`
	Message string `json:"message"`
	// Schema is the JSON Schema of a form, or else URL is a page to visit.
	Schema json.RawMessage `json:"schema,omitempty"`
	URL    string          `json:"url,omitempty"`
	// Relayed is set when the editor cannot show the question, so that it goes
	// through the conversation.
	Relayed bool `json:"relayed,omitempty"`
}

// Answer is the user's reply to a [Question].
type Answer struct {
	Call    string  `json:"call"`
	Key     string  `json:"key"`
	Verdict Verdict `json:"verdict"`
	// Content is the filled form, as a JSON object.
	Content json.RawMessage `json:"content,omitempty"`
}

// A Verdict is what the user did with a question.
type Verdict string

// The verdicts.
const (
	Accepted  Verdict = "accept"
	Declined  Verdict = "decline"
	Dismissed Verdict = "cancel"
)

// ToolResult ends a call.
type ToolResult struct {
	Call    string    `json:"call"`
	State   TaskState `json:"state"`
	Content []Part    `json:"content,omitempty"`
	// Stopped is set if the call was ended from this side, which is news to no one.
	Stopped bool `json:"stopped,omitempty"`
}

// Plan replaces the model's plan.
type Plan struct {
	Entries []PlanEntry `json:"entries"`
}

// A PlanEntry is a step of a plan.
type PlanEntry struct {
	Content string `json:"content"`
	// Status is pending, in_progress or completed.
	Status string `json:"status"`
}

// Notice is something that belay tells the user, and not the model.
type Notice struct {
	Level Level  `json:"level,omitempty"`
	Text  string `json:"text"`
}

// A Level says how much a notice matters.
type Level string

// The levels. A reply answers a [Command] and is Markdown; the rest is plain text.
const (
	LevelReply   Level = "reply"
	LevelInfo    Level = "info"
	LevelWarning Level = "warning"
	// LevelError says that a [Command] failed.
	LevelError Level = "error"
)

// Setting changes one of the session's options, such as "model".
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// TurnEnd ends the open turn.
type TurnEnd struct {
	Reason StopReason `json:"reason"`
	Error  string     `json:"error,omitempty"`
}

// A StopReason says why a turn ended.
type StopReason string

// The stop reasons.
const (
	StopDone      StopReason = "end_turn"
	StopLength    StopReason = "max_tokens"
	StopSteps     StopReason = "max_turn_requests"
	StopRefusal   StopReason = "refusal"
	StopCancelled StopReason = "cancelled"
	StopError     StopReason = "error"
	// StopInterrupted is written on reopening, for a turn that a crash cut off.
	StopInterrupted StopReason = "interrupted"
)
