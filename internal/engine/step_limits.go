package engine

import (
	"context"
	"fmt"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// stepLimits decide before and after each step whether a turn may go on, and log what they have to say.
type stepLimits struct {
	journal *journal.Journal
	scope   *scope.Scope
	hooks   *hooks
	// chosenModel returns "" if the session has none.
	chosenModel func() string

	// turn counts from the last prompt that opened a turn, through the turns that results open.
	turn    conversation.TurnLimits
	repeats journal.Guarded[conversation.Repeats]
}

func newStepLimits(j *journal.Journal, within *scope.Scope, h *hooks, chosenModel func() string) *stepLimits {
	l := &stepLimits{journal: j, scope: within, hooks: h, chosenModel: chosenModel}
	j.Update(func(tx *journal.Tx) {
		tx.Observe(func(tx *journal.Tx, r session.Record, call *fold.OpenCall) { l.repeats.In(tx).Note(r.Event, call) })
	})
	return l
}

func (l *stepLimits) newPrompt() { l.turn = conversation.TurnLimits{} }

func (l *stepLimits) beforeStep(ctx context.Context) conversation.StepDecision {
	settings, budget := l.scope.Settings(), l.scope.Budget()
	noPrice := conversation.NoPriceWarning(settings, budget, l.chosenModel())
	if noPrice != "" {
		l.scope.WarnOnce(noPrice)
	}
	if decision := l.log(l.turn.BeforeStep(settings.Limits, budget)); decision.Stop != "" {
		return decision
	}
	most := settings.Limits.UnwatchedSteps
	if l.scope.User.CountStep() > most && most > 0 && !l.isBoundedBy(budget) {
		return l.log(l.pauseOrStop(ctx, most))
	}
	return l.log(journal.Get(l.journal, func(tx *journal.Tx) conversation.StepDecision { return l.repeats.In(tx).BeforeStep() }))
}

// isBoundedBy reports whether the session's own budget takes the place of limits.unwatchedSteps.
// A model that costs nothing would never spend it.
func (l *stepLimits) isBoundedBy(budget conversation.Budget) bool {
	known, _ := model.Describe(l.scope.Settings(), l.chosenModel()) // then it has no price
	return budget.IsOwn && known.Price.Input+known.Price.Output > 0
}

// pauseOrStop is for a model that has taken too many steps since the user's last act. A user who has left
// lets it go on by coming back. One whose editor is open has to write, and a script gets its verdict.
func (l *stepLimits) pauseOrStop(ctx context.Context, steps uint32) conversation.StepDecision {
	const text = "The turn was %s after %d steps that no one watched (the setting limits.unwatchedSteps)."
	user, pending := l.scope.User, frontend.Pending{Reason: frontend.ForPause}
	if l.scope.IsUnattended() || user.IsWatched() {
		pending.Call.Title = fmt.Sprintf(text, "stopped", steps)
		if l.scope.Depth() == 0 { // a subagent's parent stops at its next step
			l.journal.Update(func(tx *journal.Tx) { l.hooks.needsUser(tx, pending) })
		}
		return conversation.StepDecision{Stop: session.StopSteps, ToUser: pending.Call.Title + " Write again to go on."}
	}
	title := fmt.Sprintf(text, "paused", steps)
	if !user.Pause(ctx, title, func() { l.journal.Warn(title + " It goes on when the session is opened.") }) {
		return conversation.StepDecision{Stop: session.StopCancelled}
	}
	user.CountStep() // the first since the user came back
	return conversation.StepDecision{}
}

// afterStep judges a reply before its calls run.
func (l *stepLimits) afterStep(reply model.Reply, offered []model.Tool) conversation.StepDecision {
	if decision := l.log(l.turn.AfterStep(reply, offered)); decision.Stop != "" || decision.Again {
		return decision
	}
	return l.log(journal.Get(l.journal, func(tx *journal.Tx) conversation.StepDecision { return l.repeats.In(tx).AfterStep(reply.Calls) }))
}

func (l *stepLimits) log(d conversation.StepDecision) conversation.StepDecision {
	if d.ToModel != "" {
		l.journal.Record(session.Remark{Text: d.ToModel})
	}
	if d.ToUser != "" {
		l.journal.Warn(d.ToUser)
	}
	return d
}
