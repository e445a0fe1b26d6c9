// Package extension owns what belay's own client and server say to each other
// beyond the ACP SDK's names. A host may be of another release, so no name here changes its meaning.
package extension

import (
	"github.com/belay/belay/session"
)

// ACP's own error codes.
const (
	AuthRequired = -32000
	NotFound     = -32002
	Cancelled    = -32800
)

// The error codes that only a client with [Records] gets.
const (
	BadSettings = -32050
	// Held means that a process which is no host has the session open.
	Held = -32051
)

// Steering is a request with a prompt's params, which is answered once the message is on disk.
const Steering = "_session/steering"

// The requests of ACP's drafts that belay's own client makes.
const (
	Fork     = "session/fork"
	SetTitle = "session/set_title"
)

// Stop is a request about one session: cancel its turn and its tasks.
const Stop = "_belay/stop"

// Output is a request with a sessionId and a toolCallId. Its result is that command's whole output, as a string.
const Output = "_belay/output"

// Stalled is a notification with [StalledParams], from a belay that passes a session on to its editor.
const Stalled = "_belay/stalled"

// StalledParams say that this editor has stopped reading, or reads again.
type StalledParams struct {
	SessionID string `json:"sessionId"`
	IsStalled bool   `json:"stalled"`
}

// Goal is a request with [GoalParams] beside a prompt's params. It is a method of its own, so that
// a host which knows no goals refuses it.
const Goal = "_belay/goal"

// GoalParams make a prompt a goal.
type GoalParams struct {
	Until string `json:"until"`
	// Wait has it answered as a prompt is, and not as [Steering].
	Wait bool `json:"wait,omitempty"`
}

// MentionParams may stand beside a prompt's params.
type MentionParams struct {
	// Embed has the server read the files that the prompt links to, since it knows the session's rules.
	Embed bool `json:"belay_embed,omitempty"`
}

// OpenMeta is what the _meta of a request that opens a session may hold.
type OpenMeta struct {
	// Worktree gives a new session a git worktree of its own.
	Worktree bool `json:"belay_worktree,omitempty"`
	// Continue has a resumed session go on with work that was cut off.
	Continue bool `json:"belay_continue,omitempty"`
	// Join keeps the folders and servers that the session has.
	Join bool `json:"belay_join,omitempty"`
}

// Records, as "belay_records" in the _meta of a v1 client's capabilities, asks for a
// session's own events in place of ACP's updates and requests. Such a client opens
// one session on a connection.
type Records struct {
	// Wakes is set if a turn ends while its tasks run, and each result opens another.
	Wakes       bool `json:"wakes"`
	NoQuestions bool `json:"noQuestions,omitempty"` // there is no one to ask
	Unattended  bool `json:"unattended,omitempty"`  // it is a script
}

// The notifications for such a client, with the type of their params.
const (
	Record = "_belay/record" // session.Record
	Status = "_belay/status" // StatusParams
	Menus  = "_belay/menus"  // MenusParams
	// Replaced says that the client has lost the session: that was moved or deleted, or a host of
	// the last release has given it to another client.
	Replaced = "_belay/replaced" // none
)

// The requests to such a client, with the types of their params and results.
const (
	Permit = "_belay/permit" // PermitParams, PermitResult
	Ask    = "_belay/ask"    // session.Question, session.Answer
)

// StatusParams is a [session.Status].
type StatusParams struct {
	Title      string             `json:"title,omitempty"`
	Busy       bool               `json:"busy,omitempty"`
	Stop       session.StopReason `json:"stop,omitempty"`
	Error      string             `json:"error,omitempty"`
	Background []string           `json:"background,omitempty"`
}

// MenusParams are the session's commands and options.
type MenusParams struct {
	Commands []session.SlashCommand `json:"commands"`
	Options  []session.Option       `json:"options"`
}
