// Package consent owns every request for the user's permission, and the grants that an
// "always" leaves behind. Package permission decides whether a request is needed.
//
// Each [session.PermissionKind] has a method of [Asker] that builds its request. All of
// them go through Asker.ask, which puts the request and records the answer.
package consent

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
)

// Options connect an [Asker] to its session.
type Options struct {
	Journal *journal.Journal
	Front   *frontend.Slot
	Grants  *Grants
	// Policy returns what is allowed now.
	Policy func() permission.Policy
	// ReadOnly reports whether the work is for a slash command that may change nothing.
	ReadOnly func() bool
	// Go runs f on a goroutine that the session's end waits for. Once that end has
	// begun, it does nothing and reports false.
	Go func(tx *journal.Tx, f func(life context.Context)) bool
}

// An Asker asks for consent in one session. It is safe for concurrent use.
type Asker struct{ opts Options }

// New returns a session's asker.
func New(opts Options) *Asker { return &Asker{opts} }

// Policy returns what is allowed now.
func (a *Asker) Policy() permission.Policy { return a.opts.Policy() }

// ask puts a request to the user, and records the answer with its grants. It returns nil
// for a yes, and a [session.Refusal] for a no. Any other error means that there was no answer.
//
// fingerprint is that of the tool which a grant would allow, or "".
func (a *Asker) ask(ctx context.Context, request session.PermissionRequest, fingerprint string) error {
	decision, err := a.opts.Front.Permit(ctx, request)
	words, refused := errors.AsType[session.Refusal](err)
	if refused {
		decision = session.Reject
	} else if err != nil {
		return err
	}
	a.opts.Grants.Record(a.opts.Journal, request, decision, fingerprint)
	if decision == session.Reject {
		return words
	}
	return nil
}

// newRequest returns the request that a verdict calls for.
func newRequest(kind session.PermissionKind, call session.ToolCall, verdict permission.Verdict) session.PermissionRequest {
	request := session.PermissionRequest{Kind: kind, Call: call, Reasons: verdict.Reasons}
	for _, rule := range verdict.Grants {
		request.Grants = append(request.Grants, rule.String())
	}
	return request
}
