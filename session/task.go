package session

import (
	"encoding/json"
	"time"
)

// A Task is a call that got a handle or moved to the background.
type Task struct {
	// ID is the call's.
	ID      string `json:"id,omitempty"`
	Session string `json:"session,omitempty"`
	Title   string `json:"title,omitempty"`
	// Handle is zero for work that runs inside belay's process.
	Handle  Handle    `json:"handle,omitzero"`
	Started time.Time `json:"started,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
	Progress
	// Unawaited is set for work that is not meant to end, such as a dev server.
	Unawaited bool `json:"unawaited,omitempty"`
	// Stopping is set on a cancelled task until its work is known to have stopped.
	// It may yet turn out to have ended first.
	Stopping bool `json:"stopping,omitempty"`
}

// TaskAccepted holds the handle by which a running call is found again.
type TaskAccepted struct {
	Call   string `json:"call"`
	Handle Handle `json:"handle"`
}

// A Handle names work that runs outside belay's process.
type Handle struct {
	// Source says who resumes the task: the name of its tool, or "mcp".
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

// TaskStatus is a running call's latest progress. It replaces the one before.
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

// TaskOutput gives the model a piece of a running command's output. Text is empty if
// the model has got that piece in another way.
type TaskOutput struct {
	Call string `json:"call"`
	Text string `json:"text,omitempty"`
	// Through is how many bytes of the output the model has read or skipped so far.
	Through int64 `json:"through"`
	// Matched is set if it has a line that the model asked to be woken by.
	Matched bool `json:"matched,omitempty"`
}

// TaskSilent tells the model that a background call has shown nothing new for a long time. The call runs on.
type TaskSilent struct {
	Call    string `json:"call"`
	Minutes int    `json:"minutes"`
}
