package engine

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/lsp"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A serverConsent decides whether a user's session and its subagents may use a language server.
type serverConsent struct {
	user    *Engine
	servers *lsp.Pool
	folder  string

	// asking is held from the look at answers until the user's word is in them, so
	// that edits side by side bring one question.
	asking  chan struct{}
	answers map[string]bool // by the spec's key
}

func newServerConsent(user *Engine, servers *lsp.Pool, folder string) *serverConsent {
	return &serverConsent{user: user, servers: servers, folder: folder, asking: make(chan struct{}, 1), answers: map[string]bool{}}
}

// ruleName is the tool's name by which rules know a server.
func ruleName(spec lsp.Spec) string { return "language_server__" + spec.Name }

func (c *serverConsent) judge(spec lsp.Spec) permission.Verdict {
	return c.user.Scope.Policy(c.folder).Judge(tool.Need{Access: tool.Use, Target: ruleName(spec)})
}

func (c *serverConsent) allows(ctx context.Context, spec lsp.Spec) bool {
	if verdict := c.judge(spec); verdict.Refusal != nil || verdict.Free() {
		return verdict.Free()
	}
	select {
	case c.asking <- struct{}{}:
		defer func() { <-c.asking }()
	case <-ctx.Done():
		return false
	}
	if allowed, answered := c.answers[spec.Key()]; answered {
		return allowed
	}
	if c.servers.Runs(spec) { // the user has agreed in another session
		return true
	}
	allowed, err := c.askOnCard(ctx, spec)
	if !errors.Is(err, context.Canceled) { // else a later edit asks again
		c.answers[spec.Key()] = allowed
	}
	return allowed && c.judge(spec).Refusal == nil // the rules may have changed meanwhile
}

// askOnCard asks on a card of its own, since the edit's is running. The error is
// [context.Canceled] if the user is away or the edit was cancelled.
func (c *serverConsent) askOnCard(ctx context.Context, spec lsp.Spec) (allowed bool, err error) {
	e := c.user
	call := session.ToolCall{ID: calls.NewID(), Name: ruleName(spec), Input: "{}", Direct: true, Private: true}
	call.Title = "Start the language server " + strings.Join(append([]string{spec.Program}, spec.Command[1:]...), " ")
	done := make(chan struct{})
	e.Journal.Update(func(tx *journal.Tx) {
		if e.Turns.Closed(tx) || e.Front.Current(tx) == nil {
			err = context.Canceled
			close(done)
			return
		}
		tx.Record(call)
		e.Go(tx, func(life context.Context) {
			defer close(done)
			asking, stop := lifetime.Either(ctx, life)
			defer stop()
			allowed, err = c.ask(asking, call, spec)
			result := tool.Text("Allowed.")
			if !allowed {
				result = calls.Failure(errors.New("it was not started, so edits go on without its diagnostics"))
			}
			e.Journal.Update(func(tx *journal.Tx) { calls.Conclude(tx, call.ID, result) })
		})
	})
	<-done
	return allowed, err
}

func (c *serverConsent) ask(ctx context.Context, call session.ToolCall, spec lsp.Spec) (allowed bool, err error) {
	e, grants := c.user, []string{"tool:" + call.Name}
	decision, err := c.permitWhilePresent(ctx, frontend.PermissionRequest{
		Call: call, Grants: grants,
		Reasons: []string{"it finds the errors of each edit, and may run the code in " + spec.Root + " for that, outside any sandbox"},
	})
	if err != nil {
		return false, err
	}
	answer := session.Permission{Call: call.ID, Allowed: decision != frontend.Reject}
	if decision == frontend.AllowAlways {
		answer.Grants = grants
	}
	if decision == frontend.AllowInProject {
		if err := e.Scope.Grants.Keep(grants, call.Name, ""); err != nil {
			e.Journal.Warn("The grant holds only for this session, since it could not be stored: " + err.Error())
			answer.Grants = grants
		}
	}
	e.Scope.Grants.Note(e.Journal, answer)
	return answer.Allowed, nil
}

// permitWhilePresent withdraws the request when the user leaves. Other requests wait
// for their return, but the work can go on without this one.
func (c *serverConsent) permitWhilePresent(ctx context.Context, request frontend.PermissionRequest) (frontend.Decision, error) {
	e := c.user
	var watching sync.WaitGroup
	defer watching.Wait()
	present, left := context.WithCancel(ctx)
	defer left()
	watching.Go(func() {
		_ = e.Journal.Await(present, func(tx *journal.Tx) bool { return e.Front.Current(tx) == nil }) // it fails once there is an answer
		left()
	})
	turn := journal.Get(e.Journal, e.Turns.Model)
	decision, err := e.Front.Permit(present, request)
	switch {
	case err != nil && present.Err() != nil:
		err = context.Canceled
	case errors.Is(err, context.Canceled) && turn != nil: // as any request that the user cancels does
		turn.Cancel()
	}
	return decision, err
}
