// Package frontend owns the link between a session and its frontends: whether anyone is
// there, the delivery of events to them, and putting requests and questions to them.
package frontend

import (
	"context"
	"errors"

	"github.com/belay/belay/session"
)

// A Frontend shows a session and answers its requests. Package agent documents its functions.
type Frontend struct {
	Show              func(session.Record)
	Status            func(session.Status)
	Output            func(call, text string)
	Changed, Replaced func()
	Permit            func(context.Context, session.PermissionRequest) (session.Decision, error)
	Ask               func(context.Context, session.Question) (session.Answer, error)
	ReadFile          func(ctx context.Context, path string) (string, error)
	WriteFile         func(ctx context.Context, path, text string) error
	Turns             TurnStyle
	// Drafts gets the calls that the model is still writing. One that is no longer among them was given up,
	// unless a record has shown it since.
	Drafts func([]session.ToolCall)
	// WritesPastRequests is set if the user may send a message in the place of an answer to a request.
	// The model then reads it at once.
	WritesPastRequests bool
	// Unattended is set for a script. No person reads what it is shown, or gives its answers.
	Unattended bool
	// Remote is set for a host's client. The session never blocks on it.
	Remote bool
	// TooSlow is called once a remote frontend is so far behind that it gets nothing more. It must not block.
	TooSlow func()
}

// A TurnStyle says what becomes of a turn whose model is done while background tasks run.
// Either the turn waits for their results, or it ends and each result opens another.
type TurnStyle int

const (
	// TurnWaits is for a frontend that can show only work which a prompt has started.
	TurnWaits TurnStyle = iota
	// TurnEnds is for a frontend that can show any work, and lets its user write at any time.
	TurnEnds
	// TurnWaitsByDefault and TurnEndsByDefault are for an editor on ACP v1, which cannot say
	// what it shows. The setting tasks.turn overrides them. Its user may be unable to write during a turn.
	TurnWaitsByDefault
	TurnEndsByDefault
)

// TurnStyleOf returns the style of a frontend that says whether it can show unprompted work.
func TurnStyleOf(wakes bool) TurnStyle {
	if wakes {
		return TurnEnds
	}
	return TurnWaits
}

// ErrCannotAsk is the answer of a frontend that has no way to ask its user.
var ErrCannotAsk = errors.New("no one could be asked")
