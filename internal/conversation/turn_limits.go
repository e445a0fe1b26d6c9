package conversation

import (
	"fmt"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

const (
	// maxInvalidReplies is how often an unusable reply is asked for again.
	maxInvalidReplies = 2
	// maxCutReplies is how many replies in a row are continued after the output limit has cut them.
	maxCutReplies = 3
)

// TurnLimits stops a turn at its limits of steps and cost, and when the model keeps giving
// unusable replies. Each turn has its own, which starts as the zero value.
type TurnLimits struct {
	steps                      uint32
	invalidReplies, cutReplies int
}

// A Budget is what a session may cost, and what it has cost, in US dollars.
type Budget struct {
	// Limit is zero if there is none. IsOwn is set if it is the session's, and not the setting limits.cost.
	Limit, Spent float64
	IsOwn        bool
}

// IsSpent reports whether no more may be paid.
func (b Budget) IsSpent() bool { return b.Limit > 0 && b.Spent >= b.Limit }

// A StepDecision says what happens to a turn at one step. With the zero value it goes on.
type StepDecision struct {
	// ToModel is a remark for the next request, and ToUser a warning.
	ToModel, ToUser string
	// Stop, if set, ends the turn, with Err if it is [session.StopError].
	Stop session.StopReason
	Err  error
	// Stuck is set if it is stopped because the model makes no progress.
	Stuck bool
	// Again is set if the reply was no whole answer, so that the model is asked again.
	Again bool
}

// BeforeStep counts a step, and stops the turn if it must not be taken.
func (l *TurnLimits) BeforeStep(limits config.Limits, budget Budget) StepDecision {
	taken := l.steps
	l.steps++
	switch {
	case limits.Steps > 0 && taken >= limits.Steps:
		return StepDecision{Stop: session.StopSteps, ToUser: fmt.Sprintf("The turn was stopped after %d steps (the setting limits.steps). Write again to go on.", taken)}
	case budget.IsSpent() && budget.IsOwn:
		return StepDecision{Stop: session.StopSteps, ToUser: fmt.Sprintf("The session has cost %s, and its budget is %s. "+
			"To go on, give it more with --cost in `belay run --resume` or `belay chat`.", view.Dollars(budget.Spent), view.Dollars(budget.Limit))}
	case budget.IsSpent():
		return StepDecision{Stop: session.StopSteps, ToUser: fmt.Sprintf("The session has cost $%.2f, and limits.cost is $%.2f. Raise that to go on.", budget.Spent, budget.Limit)}
	}
	return StepDecision{}
}

// AfterStep judges a reply before its calls run.
func (l *TurnLimits) AfterStep(reply model.Reply, tools []model.Tool) StepDecision {
	if reply.Stop == session.StopLength {
		return l.afterCutReply(reply.CutCall)
	}
	l.cutReplies = 0
	if reply.Stop != session.StopDone {
		return StepDecision{Stop: reply.Stop}
	}
	toModel, toUser := reply.Mistake(tools)
	if toModel == "" {
		l.invalidReplies = 0
		return StepDecision{}
	}
	l.invalidReplies++
	if l.invalidReplies <= maxInvalidReplies {
		return StepDecision{ToModel: toModel, Again: true}
	}
	l.invalidReplies = 0
	return StepDecision{Stop: session.StopError, Err: fmt.Errorf("%s, %d times in a row; write again, or choose another model", toUser, maxInvalidReplies+1)}
}

// afterCutReply takes the name of the tool in whose call the reply was cut, or "".
func (l *TurnLimits) afterCutReply(tool string) StepDecision {
	advice := "The token limit cut your last reply off. Go on from where it ends, without repeating it, and think less at a time."
	if tool != "" {
		advice = fmt.Sprintf("The token limit cut your last reply off in its call of %s, so none of its calls ran. Do that work in smaller calls.", tool)
	}
	l.cutReplies++
	if l.cutReplies <= maxCutReplies {
		return StepDecision{ToModel: advice, Again: true}
	}
	l.cutReplies = 0
	return StepDecision{
		Stop: session.StopLength, ToModel: advice,
		ToUser: fmt.Sprintf("The turn was stopped, because the model's token limit cut %d replies in a row.", maxCutReplies+1),
	}
}

// NoPriceWarning returns the warning that a budget cannot count a model, or nothing.
func NoPriceWarning(settings config.Settings, budget Budget, ref string) string {
	if budget.Limit <= 0 {
		return ""
	}
	choice, err := model.Describe(settings, ref)
	if err != nil || choice.Priced() { // the step reports a model that cannot be used
		return ""
	}
	limit := "limits.cost"
	if budget.IsOwn {
		limit = "--cost"
	}
	return fmt.Sprintf("The model %s has no price, so %s counts it only if the provider reports a cost itself. "+
		"Set its price under providers.%s.models in config.yaml.", choice.Ref, limit, choice.Provider)
}
