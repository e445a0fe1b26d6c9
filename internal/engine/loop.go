package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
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
	// turnLimits counts from the last prompt that opened a turn, through the turns that results open.
	turnLimits conversation.TurnLimits
	last       *turns.Turn
	drafts     *calls.Drafts
}

// maxObjections keeps a turnEnd hook from holding a turn open for ever.
const maxObjections = 3

// run is a whole turn: get ready, and then ask the model and run its calls until it
// has no more to do and no hook objects.
func (l *loop) run(t *turns.Turn) (reason session.StopReason, err error) {
	ctx := t.Context()
	first := t != l.last
	if first && t.Prompted {
		l.turnLimits = conversation.TurnLimits{}
	}
	l.last = t
	if err := l.prepareTurn(t); err != nil {
		return session.StopError, err
	}
	l.secrets.refresh()
	l.written.startTurn()
	l.hooks.sessionStart(ctx)
	if t.Continues {
		l.calls.AwaitInterrupted(ctx, l.scope.Settings().Tasks.YieldAfter)
	}
	l.calls.AwaitRecovered(ctx)
	if first {
		l.runShellLines(t)
	}
	l.askGit(ctx)
	l.prepareCheckpoints(first && t.Prompted)

	for objections := 0; ctx.Err() == nil; {
		reply, tools, verdict := l.step(ctx)
		made := l.drafts.Finish(reply.Calls)
		switch {
		case verdict.Stop != "":
			l.hooks.turnEnded(ctx, verdict.Stop)
			return verdict.Stop, verdict.Err
		case verdict.Again:
		case len(made) > 0:
			l.scheduler.Run(t, tools, made)
		case l.turns.AwaitNews(ctx):
		case ctx.Err() != nil || objections == maxObjections:
			l.hooks.turnEnded(ctx, session.StopDone)
			return session.StopDone, nil
		case l.hooks.objectsToEnd(ctx):
			objections++
		default:
			return session.StopDone, nil
		}
	}
	l.hooks.turnEnded(ctx, session.StopCancelled)
	return session.StopCancelled, nil
}

// runShellLines makes the calls whose output stands in the turn's prompt. None moves
// to the background, since the model cannot begin without it.
func (l *loop) runShellLines(t *turns.Turn) {
	scheduler := *l.scheduler
	scheduler.Admit = func(ctx context.Context, target tool.Tool, call session.ToolCall) (calls.Admitted, error) {
		admitted, err := l.admit(ctx, target, call)
		admitted.Foreground = true
		return admitted, err
	}
	if len(t.Calls) > 0 {
		scheduler.Run(t, l.tools.all(), t.Calls)
	}
}

// step gets one reply from the model, and returns the tools that its calls may name.
func (l *loop) step(ctx context.Context) (model.Reply, []tool.Tool, conversation.StepDecision) {
	if err := l.pauseIfUnwatched(ctx); err != nil {
		return model.Reply{}, nil, conversation.StepDecision{Stop: session.StopCancelled}
	}
	l.calls.AwaitRecovered(ctx) // a task that was just cancelled may have a result after all
	settings := l.scope.Settings()
	if settings.Limits.Cost > 0 {
		ref, _ := l.conversation.Models.Chosen() // then the step says why
		if warning := conversation.NoPriceWarning(settings, ref); warning != "" {
			l.scope.WarnOnce(warning)
		}
	}
	if verdict := l.logVerdict(l.turnLimits.BeforeStep(settings.Limits, l.scope.Spent())); verdict.Stop != "" {
		return model.Reply{}, nil, verdict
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
	return reply, toolbox.All, l.logVerdict(l.turnLimits.AfterStep(reply, toolbox.Offered))
}

// pauseIfUnwatched waits for the user once the model has taken too many steps without them.
func (l *loop) pauseIfUnwatched(ctx context.Context) error {
	user, most := l.scope.User, l.scope.Settings().Limits.UnwatchedSteps
	if user.CountStep() <= most || most == 0 {
		return ctx.Err()
	}
	pending := frontend.Pending{Reason: frontend.ForPause}
	pending.Call.Title = fmt.Sprintf("The turn was paused after %d steps that no one watched (the setting limits.unwatchedSteps).", most)
	l.journal.Warn(pending.Call.Title + " It goes on when the session is opened.")
	defer user.Pending.Add(pending)()
	_, err := user.Await(ctx)
	return err
}

// logVerdict logs what a verdict has to say.
func (l *loop) logVerdict(v conversation.StepDecision) conversation.StepDecision {
	if v.ToModel != "" {
		l.journal.Record(session.Remark{Text: v.ToModel})
	}
	if v.ToUser != "" {
		l.journal.Warn(v.ToUser)
	}
	return v
}

// checkSettings fails if the user's settings have never been good, or a project's deny rules cannot be read, after another look at them.
func (e *engine) checkSettings() error {
	if e.scope.Env.Current().Err != nil {
		e.scope.Reload()
	}
	return e.scope.Env.Current().Err
}

// prepareTurn comes before a turn uses tools: it asks about untrusted settings, and starts the servers.
func (e *engine) prepareTurn(t *turns.Turn) error {
	if err := e.checkSettings(); err != nil {
		return err
	}
	e.askForTrust(t)
	if err := e.scope.Env.Current().Err; err != nil { // a slip may show only once its file is trusted
		return err
	}
	e.scope.Servers.Start()
	e.scope.Servers.Await(t.Context())
	e.warnOfUnmatched()
	return nil
}

// askForTrust shows the user each project file that wants to start, grant or
// redirect something. It runs in a turn, where every editor shows a request.
func (e *engine) askForTrust(t *turns.Turn) {
	files, dirs := e.scope.Untrusted(), e.scope.Dirs
	if open := journal.Get(e.journal, e.turns.Model); len(files) == 0 || open != nil && open != t {
		return // a command leaves the asking to the open turn
	}
	for _, f := range files {
		if dirs.Trusts(f) || dirs.Refuses(f) { // another session has asked meanwhile
			continue
		}
		err := e.consent.Trust(t.Context(), dirs, f)
		if errors.Is(err, context.Canceled) {
			t.Cancel()
			return
		}
		if errors.Is(err, frontend.ErrUserWrote) { // the next turn asks again
			break
		}
		if err != nil {
			e.scope.Env.Decline(f)
		}
	}
	e.scope.Reload()
}
