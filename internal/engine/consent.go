package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// consent stands between a call and its running: hooks, rules, and the user.
type consent struct {
	journal *journal.Journal
	front   *frontend.Slot
	scope   *scope.Scope
	hooks   *hooks
	folder  string
}

var (
	errRejected = errors.New("the user did not allow this call, so it did not run; do not try it another way")
	errReadOnly = errors.New("the user's command is read only, so this did not run; say what you would do instead")
)

// admit prepares a call, and returns once it may run.
func (c *consent) admit(ctx context.Context, target tool.Tool, call session.ToolCall) (tool.Action, error) {
	if err := c.hooks.beforeTool(ctx, call); err != nil {
		return tool.Action{}, err
	}
	action, err := fault.CallCatchingPanic(func() (tool.Action, error) { return target.Prepare(ctx, json.RawMessage(call.Input)) })
	if err == nil {
		err = c.authorize(ctx, call, action, scope.Fingerprint(target))
	}
	if err == nil {
		c.addInstructions(call)
	}
	return action, err
}

// authorize returns nil if the call may run. The user is not asked about a call of their own.
func (c *consent) authorize(ctx context.Context, call session.ToolCall, action tool.Action, fingerprint string) error {
	verdict := c.scope.Policy(c.folder).JudgeContext(ctx, action.Needs...)
	if errors.Is(verdict.Refusal, permission.ErrPlan) && c.scope.ReadOnly() {
		return errReadOnly
	}
	if verdict.Refusal != nil {
		return verdict.Refusal
	}
	if action.Diffs != nil {
		c.journal.Record(session.Proposed{Call: call.ID, Diffs: action.Diffs})
	}
	if verdict.Free() || call.Direct && !call.Private {
		return nil
	}
	request := frontend.PermissionRequest{Call: call, Diffs: action.Diffs, Reasons: verdict.Reasons}
	for _, need := range action.Needs {
		request.Host = request.Host || need.Access == permission.Connect
		request.Plan = request.Plan || need.Access == permission.Approve
	}
	for _, rule := range verdict.Grants {
		request.Grants = append(request.Grants, rule.String())
	}
	decision, err := c.front.Permit(ctx, request)
	words, refused := errors.AsType[frontend.Refusal](err)
	switch {
	case refused:
		decision = frontend.Reject
	case err != nil && request.Host:
		return fmt.Errorf("the user could not be asked: %w", err)
	case errors.Is(err, frontend.ErrCannotAsk):
		return fmt.Errorf("the call did not run, because it needs consent and %w", err)
	case err != nil:
		return fmt.Errorf("the call did not run, because the user could not be asked: %w", err)
	}
	answer := session.Permission{Call: call.ID, Allowed: decision != frontend.Reject, Fingerprint: fingerprint}
	if decision == frontend.AllowAlways {
		answer.Grants = request.Grants
	}
	if decision == frontend.AllowInProject {
		if err := c.scope.Grants.Keep(request.Grants, call.Name, fingerprint); err != nil {
			c.journal.Warn("The grant holds only for this session, since it could not be stored: " + err.Error())
			answer.Grants = request.Grants
		}
	}
	c.scope.Grants.Note(c.journal, answer)
	if request.Host && !answer.Allowed {
		return errors.New(strings.TrimSpace("the user did not allow it; do not try it another way. " + string(words)))
	}
	if words != "" {
		return fmt.Errorf("the user did not allow this call, so it did not run. They say: %s", string(words))
	}
	if !answer.Allowed {
		return errRejected
	}
	return c.scope.Policy(c.folder).JudgeContext(ctx, action.Needs...).Refusal // the mode may have changed meanwhile
}

// addInstructions gives the model a subfolder's instructions as it first touches a
// file there. They enter the history, so that the cached prefix holds.
func (c *consent) addInstructions(call session.ToolCall) {
	if len(call.Locations) == 0 {
		return
	}
	policy := c.scope.Policy(c.folder)
	for _, l := range call.Locations {
		below := project.Below(c.scope.Dir, l.Path, policy)
		for _, problem := range below.Problems {
			c.scope.WarnOnce(problem)
		}
		for _, file := range below.Instructions {
			c.journal.Update(func(tx *journal.Tx) {
				if tx.State.Instructed[file.Path] != file.Text {
					tx.Record(session.Instructions{Path: file.Path, Text: file.Text})
				}
			})
		}
	}
}
