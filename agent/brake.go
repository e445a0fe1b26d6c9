package agent

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// A model that makes the same calls this often in a row is warned, and then stopped.
const warnAfter, stopAfter = 3, 5

// A brake stops a turn that runs away.
type brake struct {
	steps uint32
	calls string
	same  int
}

// overLimit counts a step, and tells the user if it must not be taken.
func (s *Session) overLimit(b *brake) (over bool) {
	var (
		limit config.Limits
		spent float64
	)
	top := s.top() // subagents that run side by side spend from one budget
	top.locked(func() { limit, spent = top.settings.Limits, top.state.Spent })
	if limit.Cost > 0 {
		s.warnOfNoPrice()
	}
	s.locked(func() {
		var why string
		switch {
		case limit.Steps > 0 && b.steps >= limit.Steps:
			why = fmt.Sprintf("The turn was stopped after %d steps (the setting limits.steps). Write again to go on.", b.steps)
		case limit.Cost > 0 && spent >= limit.Cost:
			why = fmt.Sprintf("The session has cost $%.2f, and limits.cost is $%.2f. Raise that to go on.", spent, limit.Cost)
		}
		if b.steps, over = b.steps+1, why != ""; over {
			s.record(session.Notice{Level: session.LevelWarning, Text: why})
		}
	})
	return over
}

// warnOfNoPrice says that limits.cost cannot count this session's model. The top
// session says it, since that is the one which the user sees.
func (s *Session) warnOfNoPrice() {
	var (
		choice model.Choice
		err    error
	)
	s.locked(func() {
		var ref string
		if ref, err = s.modelRef(); err == nil {
			choice, err = model.Describe(s.settings, ref)
		}
	})
	if err != nil || choice.Priced() { // the step reports a model that cannot be used
		return
	}
	text := fmt.Sprintf("The model %s has no price, so limits.cost counts it only if the provider reports a cost itself. "+
		"Set its price under providers.%s.models in config.yaml.", choice.Ref, choice.Provider)
	top := s.top()
	top.locked(func() { top.warnOnce(text) })
}

// repeats reports whether the model must be stopped before these calls run.
func (s *Session) repeats(b *brake, calls []fold.Call) bool {
	var signature strings.Builder
	for _, c := range calls {
		var arguments map[string]json.RawMessage
		if json.Unmarshal([]byte(c.Input), &arguments) == nil {
			sorted, _ := json.Marshal(arguments) // its parts are JSON
			c.Input = string(sorted)
		}
		if c.Name != "tasks" || string(arguments["action"]) != `"wait"` { // waiting again is no loop
			signature.WriteString(c.Name + c.Input)
		}
	}
	if signature.String() != b.calls || b.calls == "" {
		b.calls, b.same = signature.String(), 0
	}
	switch b.same++; b.same {
	case warnAfter:
		s.emit(session.Remark{Text: fmt.Sprintf("You have repeated the same call %d times in a row. Try something else, or tell the user what is in the way.", warnAfter)})
	case stopAfter:
		s.warn(fmt.Sprintf("The turn was stopped, because the model repeated the same call of %s %d times in a row.", calls[0].Name, stopAfter))
	}
	return b.same >= stopAfter
}
