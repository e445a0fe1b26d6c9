package agent

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
)

// A Frontend is a session's way to its user. Any field may be nil.
type Frontend struct {
	// Show gets each event, one at a time and in the log's order. A turn's
	// end and the session's methods wait for it, so it must not call them.
	Show func(session.Record)
	// Status is called as Show is: after a replay, and when the status may have changed.
	Status func(Status)
	// Wakes is for a frontend that can show work which no prompt has started. A
	// turn then ends while its background tasks run on, and each result opens another.
	Wakes bool
	// WakesIsGuess is for an editor that does not say whether it can show such
	// work, and whose user may be unable to write during a turn. The setting
	// tasks.turn then outweighs Wakes.
	WakesIsGuess bool
	// Output is called as Show is, with what a running command has newly printed:
	// no secrets, and no escapes but colour and cursor movement. It is not logged.
	Output func(call, text string)
	// Changed is called when the session's commands or options may have changed.
	Changed func()
	// Replaced is called once another frontend has taken the session over.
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

// A PermissionRequest is a call that waits for the user's word.
type PermissionRequest struct {
	Call  session.ToolCall
	Diffs []session.Diff
	// Trust is set if the question is whether a project's settings file, which is
	// in Diffs, may take effect. A yes holds until the file changes.
	Trust bool
	// Reasons say why the call is not free.
	Reasons []string
	// Grants are the rules that [AllowAlways] would add to the session. With
	// none, it is the same as [AllowOnce].
	Grants []string
	// Host is set if a sandboxed command wants to reach a new host. [AllowOnce] then
	// holds until the command ends.
	Host bool
	// Plan is set if a yes approves the model's plan, and ends the mode plan.
	Plan bool
}

// A Decision answers a [PermissionRequest].
type Decision int

// The decisions.
const (
	Reject Decision = iota
	AllowOnce
	AllowAlways
	// AllowInProject is [AllowAlways] for every session in this folder.
	AllowInProject
)

// A Refusal is [Reject] as an error, with the user's words for the model.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// A Status says what a session is doing.
type Status struct {
	Title string
	// Busy is set while a turn or a command is open.
	Busy bool
	// Stop and Err say how the work ended, in the first status that is not Busy.
	Stop session.StopReason
	Err  error
	// Background lists the calls that run in the background, oldest first, for
	// a frontend with [Frontend.Wakes].
	Background []string
}

func (f Frontend) internal() frontend.Frontend {
	own := frontend.Frontend{
		Show: f.Show, Output: f.Output, Changed: f.Changed, Replaced: f.Replaced, Wakes: f.Wakes, WakesIsGuess: f.WakesIsGuess,
		Ask: f.Ask, ReadFile: f.ReadFile, WriteFile: f.WriteFile,
	}
	if f.Status != nil {
		own.Status = func(s frontend.Status) { f.Status(Status(s)) }
	}
	if f.Permit != nil {
		own.Permit = func(ctx context.Context, r frontend.PermissionRequest) (frontend.Decision, error) {
			decision, err := f.Permit(ctx, PermissionRequest(r))
			if words, refused := errors.AsType[Refusal](err); refused {
				err = frontend.Refusal(words)
			}
			return frontend.Decision(decision), err
		}
	}
	return own
}
