package conversation

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

const (
	// A model that makes the same calls this often in a row is warned, and then stopped.
	warnAfter, stopAfter = 3, 5
	// maxInvalidReplies is how often an unusable reply is asked for again.
	maxInvalidReplies = 2
)

// TurnLimits stops a turn at its limits of steps and cost, and when the model repeats itself or
// keeps giving unusable replies. Each turn has its own, which starts as the zero value.
type TurnLimits struct {
	steps          uint32
	lastCalls      string // the last reply's
	repeats        int
	invalidReplies int
}

// A StepDecision says what happens to a turn at one step. With the zero value it goes on.
type StepDecision struct {
	// ToModel is a remark for the next request, and ToUser a warning.
	ToModel, ToUser string
	// Stop, if set, ends the turn, with Err if it is [session.StopError].
	Stop session.StopReason
	Err  error
	// Again is set if the reply was no answer, and is to be asked for again.
	Again bool
}

// BeforeStep counts a step, and stops the turn if it must not be taken.
func (l *TurnLimits) BeforeStep(limits config.Limits, spent float64) StepDecision {
	taken := l.steps
	l.steps++
	switch {
	case limits.Steps > 0 && taken >= limits.Steps:
		return StepDecision{Stop: session.StopSteps, ToUser: fmt.Sprintf("The turn was stopped after %d steps (the setting limits.steps). Write again to go on.", taken)}
	case limits.Cost > 0 && spent >= limits.Cost:
		return StepDecision{Stop: session.StopSteps, ToUser: fmt.Sprintf("The session has cost $%.2f, and limits.cost is $%.2f. Raise that to go on.", spent, limits.Cost)}
	}
	return StepDecision{}
}

// AfterStep judges a reply before its calls run.
func (l *TurnLimits) AfterStep(reply model.Reply, tools []model.Tool) StepDecision {
	if reply.Stop != session.StopDone {
		v := StepDecision{Stop: reply.Stop}
		if reply.CutCall != "" {
			v.ToModel = fmt.Sprintf("The token limit cut your last reply off in its call of %s, so none of its calls ran. Do that work in smaller calls.", reply.CutCall)
		}
		return v
	}
	toModel, toUser := reply.Mistake(tools)
	if toModel == "" {
		l.invalidReplies = 0
		return l.countRepeats(reply.Calls)
	}
	l.invalidReplies++
	if l.invalidReplies <= maxInvalidReplies {
		return StepDecision{ToModel: toModel, Again: true}
	}
	l.invalidReplies = 0
	return StepDecision{Stop: session.StopError, Err: fmt.Errorf("%s, %d times in a row; write again, or choose another model", toUser, maxInvalidReplies+1)}
}

func (l *TurnLimits) countRepeats(made []fold.Call) StepDecision {
	var signature strings.Builder
	for _, c := range made {
		var input map[string]json.RawMessage
		if json.Unmarshal([]byte(c.Input), &input) == nil {
			sorted, _ := json.Marshal(input) // its parts are JSON
			c.Input = string(sorted)
		}
		if c.Name != "tasks" || string(input["action"]) != `"wait"` { // waiting again is no loop
			signature.WriteString(c.Name + c.Input)
		}
	}
	if signature.String() != l.lastCalls || l.lastCalls == "" {
		l.lastCalls, l.repeats = signature.String(), 0
	}
	l.repeats++
	switch {
	case l.repeats == warnAfter:
		return StepDecision{ToModel: fmt.Sprintf("You have repeated the same call %d times in a row. Try something else, or tell the user what is in the way.", warnAfter)}
	case l.repeats >= stopAfter:
		return StepDecision{Stop: session.StopSteps, ToUser: fmt.Sprintf("The turn was stopped, because the model repeated the same call of %s %d times in a row.", made[0].Name, l.repeats)}
	}
	return StepDecision{}
}

// NoPriceWarning returns the warning that limits.cost cannot count a model, or nothing.
func NoPriceWarning(settings config.Settings, ref string) string {
	if settings.Limits.Cost <= 0 {
		return ""
	}
	choice, err := model.Describe(settings, ref)
	if err != nil || choice.Priced() { // the step reports a model that cannot be used
		return ""
	}
	return fmt.Sprintf("The model %s has no price, so limits.cost counts it only if the provider reports a cost itself. "+
		"Set its price under providers.%s.models in config.yaml.", choice.Ref, choice.Provider)
}
