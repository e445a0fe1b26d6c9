package conversation

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// A model is warned once a call has had the same result so often, and stopped before it makes that call
// more often than stopAfter.
const warnAfter, stopAfter = 3, 4

// Repeats notices a model that goes round in circles. It goes by results: a circle is a stretch in which
// no call brings anything new, however many calls it has and in whatever order they end.
// The zero value is ready. It is not safe for concurrent use.
type Repeats struct {
	// seen has each call with each result that it has had, since the user last wrote.
	seen map[digest]bool
	// counts says how often each of those has come again since the last new one, and
	// byCall the same for the call alone.
	counts, byCall map[digest]int
	// due is the tool to warn of before the next step, or "".
	due string
}

type digest [sha256.Size]byte

// Note takes an event of the session, and the call that it is about, or nil.
func (r *Repeats) Note(event session.Event, call *fold.OpenCall) {
	switch e := event.(type) {
	case session.Prompt:
		*r = Repeats{}
	case session.Yielded:
		r.count(call, "it runs in the background")
	case session.ToolResult:
		content, _ := json.Marshal(e.Content)                                          // strings and bytes cannot fail
		r.count(call, string(e.State)+strings.ReplaceAll(string(content), e.Call, "")) // a result may name its own file
	}
}

func (r *Repeats) count(call *fold.OpenCall, result string) {
	if call == nil || call.Direct {
		return
	}
	which, counts := identify(call.Name, call.Input)
	if !counts {
		return
	}
	both := digest(sha256.Sum256(append(which[:], result...)))
	if r.seen == nil {
		r.seen = map[digest]bool{}
	}
	if !r.seen[both] {
		r.seen[both], r.counts, r.byCall, r.due = true, map[digest]int{}, map[digest]int{}, ""
		return
	}
	r.counts[both]++
	times := r.counts[both] + 1
	r.byCall[which] = max(r.byCall[which], times)
	if times == warnAfter {
		r.due = call.Name
	}
}

// identify returns the same for calls whose arguments differ only in order and spacing. It reports
// false for a call that only waits, since waiting again is no circle.
func identify(name, input string) (_ digest, counts bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(input), &fields) == nil {
		sorted, _ := json.Marshal(fields) // its parts are JSON
		input = string(sorted)
	}
	return sha256.Sum256([]byte(name + "\x00" + input)), name != "tasks" || string(fields["action"]) != `"wait"`
}

// BeforeStep warns the model once it has repeated itself.
func (r *Repeats) BeforeStep() (decision StepDecision) {
	if r.due != "" {
		decision.ToModel = fmt.Sprintf("You have made the same call of %s %d times, with the same result and nothing new in between. "+
			"Try something else, or tell the user what is in the way.", r.due, warnAfter)
	}
	r.due = ""
	return decision
}

// AfterStep stops the turn if a reply would only go round once more.
func (r *Repeats) AfterStep(made []fold.Call) StepDecision {
	for _, c := range made {
		if which, _ := identify(c.Name, c.Input); r.byCall[which] < stopAfter {
			return StepDecision{}
		}
	}
	if len(made) == 0 {
		return StepDecision{}
	}
	return StepDecision{Stop: session.StopSteps, Stuck: true, ToUser: fmt.Sprintf(
		"The turn was stopped, because the model repeated the same call of %s %d times, with nothing new in between.", made[0].Name, stopAfter+1)}
}
