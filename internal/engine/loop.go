package engine

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/goal"
	"github.com/belay/belay/internal/engine/report"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A loop does the model's turns, one at a time.
type loop struct {
	*engine
	limits *stepLimits
	last   *turns.Turn
	drafts *calls.Drafts
	// setUpIn is the last turn that has seen to the worktree's setup.
	setUpIn *turns.Turn
}

// maxObjections keeps a turnEnd hook from holding a turn open for ever.
const maxObjections = 3

// run is a whole turn: get ready, and then ask the model and run its calls until it has no more
// to do, its goal is reached, and no hook objects.
func (l *loop) run(t *turns.Turn) (session.StopReason, error) {
	ctx, done := t.Context(), conversation.StepDecision{Stop: session.StopDone}
	if err := l.begin(t); err != nil {
		return l.finish(ctx, conversation.StepDecision{Stop: session.StopError, Err: err})
	}
	// A turn may open only for the goal's check, or to wait for a task.
	needsModel := journal.Get(l.journal, func(tx *journal.Tx) bool { return tx.State.NeedsModel() })
	for objections := 0; ctx.Err() == nil; needsModel = true {
		if needsModel {
			switch decision := l.stepAndCall(t); {
			case decision.Stop != "":
				return l.finish(ctx, decision)
			case decision.Again:
				continue
			}
		}
		if l.turns.AwaitNews(ctx) {
			continue
		}
		switch verdict := l.goal.Check(t); {
		case verdict == goal.GoOn || ctx.Err() != nil:
		case verdict == goal.Later || verdict == goal.Ended:
			return l.finish(ctx, done)
		case objections == maxObjections:
			l.endIfPassed(ctx, verdict)
			return l.finish(ctx, done)
		case l.hooks.objectsToEnd(ctx, l.endAfter(verdict), objections > 0):
			objections++
		default:
			l.endIfPassed(ctx, verdict)
			return session.StopDone, nil
		}
	}
	return l.finish(ctx, conversation.StepDecision{Stop: session.StopCancelled})
}

// begin does what comes before a turn's first step.
func (l *loop) begin(t *turns.Turn) error {
	ctx, first := t.Context(), t != l.last
	if first && t.Prompted {
		l.limits.newPrompt()
	}
	l.last = t
	l.journal.Update(l.recordRestart)
	if err := l.prepareTurn(t); err != nil {
		return err
	}
	if err := l.hooks.afterTrust(ctx); err != nil {
		return err
	}
	l.secrets.refresh()
	l.written.startTurn()
	l.hooks.sessionStart(ctx)
	if t.Continues {
		l.calls.AwaitInterrupted(ctx, l.scope.Settings().Tasks.YieldAfter)
	}
	l.calls.AwaitRecovered(ctx)
	l.setUpWorktree(t)
	if first && len(t.Calls) > 0 { // their output stands in the turn's prompt
		l.runInForeground(t, t.Calls...)
	}
	l.askGit(ctx)
	l.prepareCheckpoints(first && t.Prompted)
	return nil
}

// finish ends the goal if the turn was stopped, and tells the hooks. After an error the goal stays
// open, and goes on with the next message.
func (l *loop) finish(ctx context.Context, d conversation.StepDecision) (session.StopReason, error) {
	if ctx.Err() != nil {
		d = conversation.StepDecision{Stop: session.StopCancelled}
	}
	end := session.TurnEnd{Reason: d.Stop, Detached: errors.Is(context.Cause(ctx), tool.ErrDetached)}
	switch {
	case end.Detached || d.Stop == session.StopDone || d.Stop == session.StopError:
	case d.Stuck:
		l.goal.End(ctx, session.OutcomeStuck, d.ToUser)
	default:
		l.goal.End(ctx, session.OutcomeStopped, report.WhyStopped(d.Stop, d.ToUser))
	}
	l.hooks.turnEnded(l.withOutcome(end))
	return d.Stop, d.Err
}

func (l *loop) withOutcome(end session.TurnEnd) session.TurnEnd {
	return journal.Get(l.journal, func(tx *journal.Tx) session.TurnEnd { return l.turns.WithOutcome(tx, end) })
}

// endAfter returns how the turn ends after this verdict, unless a hook objects.
func (l *loop) endAfter(verdict goal.Verdict) session.TurnEnd {
	if verdict == goal.Passed {
		return session.TurnEnd{Reason: session.StopDone, Outcome: session.OutcomeDone}
	}
	return l.withOutcome(session.TurnEnd{Reason: session.StopDone})
}

func (l *loop) endIfPassed(ctx context.Context, verdict goal.Verdict) {
	if verdict == goal.Passed {
		l.goal.End(ctx, session.OutcomeDone, "")
	}
}

// runInForeground makes calls that the model cannot begin without, so none moves to the background.
func (l *loop) runInForeground(t *turns.Turn, made ...session.ToolCall) {
	scheduler := *l.scheduler
	scheduler.Admit = func(ctx context.Context, target tool.Tool, call session.ToolCall) (calls.Admitted, error) {
		admitted, err := l.admit(ctx, target, call)
		admitted.Foreground = true
		return admitted, err
	}
	scheduler.Run(t, l.tools.all(), made)
}

// stepAndCall gets one reply from the model, and runs its calls.
func (l *loop) stepAndCall(t *turns.Turn) conversation.StepDecision {
	reply, tools, decision := l.step(t.Context())
	made := l.drafts.Finish(withPatchCalls(l.scope.Dir, reply.Calls, tools))
	if decision.Stop != "" || decision.Again || len(made) == 0 {
		return decision
	}
	l.scheduler.Run(t, tools, made)
	l.setUpWorktree(t) // a call may have ended plan mode
	return conversation.StepDecision{Again: true}
}

// step gets one reply from the model, and returns the tools that its calls may name.
func (l *loop) step(ctx context.Context) (model.Reply, []tool.Tool, conversation.StepDecision) {
	l.calls.AwaitRecovered(ctx) // a task that was just cancelled may have a result after all
	if decision := l.limits.beforeStep(ctx); decision.Stop != "" {
		return model.Reply{}, nil, decision
	}
	l.scope.Servers.AwaitTools(ctx) // the facts have the servers' instructions
	if ctx.Err() != nil {
		return model.Reply{}, nil, conversation.StepDecision{Stop: session.StopCancelled}
	}
	l.recordGitFact()
	l.recordFacts(ctx)
	l.written.beforeStep(ctx)
	l.journal.Update(explainMasks)
	var toolbox builtin.Toolbox
	reply, err := l.conversation.Step(ctx, func(m *model.Model) []model.Tool {
		toolbox = l.tools.toolbox(ctx, m)
		l.drafts.Offer(toolbox.All)
		return toolbox.Offered
	})
	switch {
	case errors.Is(err, conversation.ErrOutdated):
		return reply, nil, conversation.StepDecision{Again: true}
	case err != nil:
		return reply, nil, conversation.StepDecision{Stop: session.StopError, Err: err}
	}
	return reply, toolbox.All, l.limits.afterStep(reply, toolbox.Offered)
}
