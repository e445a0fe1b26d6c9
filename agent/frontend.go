package agent

import (
	"context"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
)

// A Frontend shows a session to its user, and answers its requests. Any field may be nil.
type Frontend struct {
	// Show gets each event, one at a time and in the log's order. A turn's
	// end and the session's methods wait for it, so it must not call them.
	Show func(session.Record)
	// Status is called as Show is: after a replay, and when the status may have changed.
	Status func(Status)
	// Wakes is for a frontend that can show work which no prompt has started. A
	// turn then ends while its background tasks run on, and each result opens another.
	Wakes bool
	// Output is called as Show is, with what a running command has newly printed:
	// no secrets, and no escapes but colour and cursor movement. It is not logged.
	Output func(call, text string)
	// Changed is called when the session's commands or options may have changed.
	Changed func()
	// Replaced is called once [Agent.Resume] has given the session another frontend.
	Replaced func()
	// Permit asks whether a call may run. Without it, such calls are refused.
	// The error [context.Canceled] cancels the turn, and a [Refusal] says why not.
	Permit func(ctx context.Context, request PermissionRequest) (Decision, error)
	// Ask puts a running call's question to the user, and returns the verdict
	// and content. If it fails, the question goes through the conversation, but
	// [context.Canceled] cancels a foreground call with its turn.
	// Without it, questions are declined.
	Ask func(ctx context.Context, question session.Question) (session.Answer, error)
	// ReadFile returns a file's text as an editor has it, saved or not, and
	// WriteFile replaces and saves it. Without them, the disk is used.
	// An error that is [io/fs.ErrNotExist] says that the editor does not have the
	// file. After any other from ReadFile, belay does not change the file.
	ReadFile  func(ctx context.Context, path string) (string, error)
	WriteFile func(ctx context.Context, path, text string) error
}

func (f Frontend) internal() frontend.Frontend {
	return frontend.Frontend{
		Show: f.Show, Status: f.Status, Output: f.Output, Changed: f.Changed, Replaced: f.Replaced,
		Permit: f.Permit, Ask: f.Ask, ReadFile: f.ReadFile, WriteFile: f.WriteFile, Turns: frontend.TurnStyleOf(f.Wakes),
	}
}

// The types that a frontend deals in are declared in package session.
type (
	PermissionRequest = session.PermissionRequest
	Decision          = session.Decision
	Refusal           = session.Refusal
	Status            = session.Status
)

// The decisions; see [session.Decision].
const (
	Reject         = session.Reject
	AllowOnce      = session.AllowOnce
	AllowAlways    = session.AllowAlways
	AllowInProject = session.AllowInProject
)
