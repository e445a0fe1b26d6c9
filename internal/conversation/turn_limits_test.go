package conversation

import (
	"fmt"
	"slices"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func TestTheTurnLimitsWarnsOfRepeatsAndThenStops(t *testing.T) {
	var (
		b   TurnLimits
		got []string
	)
	for _, input := range []string{`{"a":1,"b":2}`, `{"b":2,"a":1}`, `{"a":1,"b":2}`, `{"a":1,"b":2}`, `{"a":1,"b":2}`} {
		v := b.AfterStep(model.Reply{Stop: session.StopDone, Calls: []fold.Call{{Name: "t", Input: input}}}, nil)
		got = append(got, fmt.Sprint(v.ToModel != "", v.Stop))
	}
	if want := []string{"false", "false", "true", "false", "falsemax_turn_requests"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheTurnLimitsKeepsTheLimits(t *testing.T) {
	var b TurnLimits
	limits := config.Limits{Steps: 2, Cost: 1}
	got := []session.StopReason{b.BeforeStep(limits, 0).Stop, b.BeforeStep(limits, 1).Stop, b.BeforeStep(limits, 0).Stop}
	if want := []session.StopReason{"", session.StopSteps, session.StopSteps}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
