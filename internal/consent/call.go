package consent

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// ErrReadOnly refuses a change by a subagent or during a slash command that may change nothing.
var ErrReadOnly = errors.New("this subagent or command is read only, so this did not run; say what you would do instead")

// Call judges a prepared call, and asks the user if it must. It returns an error for the
// model, or else what [tool.Call.Granted] gives the action.
// The user is not asked about a call of their own.
func (a *Asker) Call(ctx context.Context, call session.ToolCall, target tool.Tool, action tool.Action) (granted []tool.Need, err error) {
	policy := a.opts.Policy()
	if policy.Mode == permission.ModePlan && a.isTypedCommand(call) {
		policy.Mode = permission.ModeAsk // plan mode binds the model, and not a command that the user types
	}
	j, err := a.judgeBy(ctx, policy, action.Needs)
	if err != nil {
		return nil, fault.Of(fault.ErrRefused, err)
	}
	if action.Diffs != nil {
		a.opts.Journal.Record(session.Proposed{Call: call.ID, Diffs: action.Diffs})
	}
	if j.Free() || call.Direct {
		return j.Paths, nil
	}
	request := newRequest(kindOfCall(j.Verdict), call, j.Verdict)
	request.Diffs = action.Diffs
	waiting, stop := a.opts.Front.UntilUserWrites(ctx)
	defer stop()
	decision, err := a.decide(waiting, request, Fingerprint(target))
	switch {
	case errors.Is(err, context.Canceled) && errors.Is(context.Cause(waiting), frontend.ErrUserWrote):
		return nil, fmt.Errorf("the call did not run, because %w; answer that first, and call again if it is still wanted", frontend.ErrUserWrote)
	case err != nil:
		return nil, fault.Of(fault.ErrRefused, whyCallDidNotRun(err))
	case request.Kind == session.PermitPlan && decision == session.AllowAlways:
		j.Paths = append(j.Paths, tool.Need{Access: permission.AcceptEdits})
	}
	if err := a.recheck(ctx, j); err != nil {
		return nil, fault.Of(fault.ErrRefused, err)
	}
	return j.Paths, nil
}

// isTypedCommand reports whether a person runs a command of their own. A script does not count:
// it may pass on a stranger's text as its prompt, and rely on plan mode.
func (a *Asker) isTypedCommand(call session.ToolCall) bool {
	return call.IsUsersOwn() && call.Activity == session.Executing && a.opts.Front.HasPerson()
}

func kindOfCall(verdict permission.Verdict) session.PermissionKind {
	switch {
	case verdict.Has(session.ReasonEndsPlan):
		return session.PermitPlan
	case verdict.Has(session.ReasonLeavesSandbox):
		return session.PermitOutsideSandbox
	}
	return session.PermitCall
}

// whyCallDidNotRun words an error of [Asker.ask] for the model.
func whyCallDidNotRun(err error) error {
	words, refused := errors.AsType[session.Refusal](err)
	switch {
	case refused && words != "":
		return fmt.Errorf("the user did not allow this call, so it did not run. They say: %s", string(words))
	case refused:
		return errors.New("the user did not allow this call, so it did not run; do not try it another way")
	case errors.Is(err, frontend.ErrCannotAsk):
		return fmt.Errorf("the call did not run, because it needs consent and %w", err)
	}
	return fmt.Errorf("the call did not run, because the user could not be asked: %w", err)
}

// A judgement is a verdict, with what it rests on.
type judgement struct {
	permission.Verdict
	mode  permission.Mode
	needs []tool.Need
}

// judge fails if the needs are refused, whatever the user would say.
func (a *Asker) judge(ctx context.Context, needs ...tool.Need) (judgement, error) {
	return a.judgeBy(ctx, a.opts.Policy(), needs)
}

func (a *Asker) judgeBy(ctx context.Context, policy permission.Policy, needs []tool.Need) (judgement, error) {
	j := judgement{Verdict: policy.JudgeContext(ctx, needs...), mode: policy.Mode, needs: needs}
	if errors.Is(j.Refusal, permission.ErrPlan) && a.opts.ReadOnly() {
		return j, ErrReadOnly
	}
	return j, j.Refusal
}

// recheck follows a yes, which may come hours after the verdict. By then the mode may be
// plan. A new deny rule may apply too, or a changed link may lead to a forbidden path.
// Where none of that is possible, the verdict stands.
func (a *Asker) recheck(ctx context.Context, j judgement) error {
	now := a.opts.Policy()
	if now.Mode == j.mode && len(now.Deny) == 0 && len(now.Worktrees) == 0 {
		return nil
	}
	_, err := a.judgeBy(ctx, now, j.needs)
	return err
}
