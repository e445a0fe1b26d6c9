package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

var (
	kills    = flag.Int("kills", 12, "at how many random points TestKills kills the editor, the host or both")
	killSeed = flag.Uint64("killseed", 1, "the seed of those points")
)

// TestKills kills the editor, the host or both at random points of a ten-step turn.
// The full run is `make kills`.
func TestKills(t *testing.T) {
	for point := range uint64(*kills) {
		victim := []string{"editor", "host", "both"}[point%3]
		t.Run(fmt.Sprint(point, "_", victim), func(t *testing.T) {
			t.Parallel()
			killOnce(t, victim, rand.New(rand.NewPCG(*killSeed, point)), false)
		})
	}
}

// TestKillsWhileTwoClientsRace is [TestKills] with a request at each step, which two editors answer at once.
func TestKillsWhileTwoClientsRace(t *testing.T) {
	for point := range uint64(*kills) / 2 {
		victim := []string{"editor", "host", "both"}[point%3]
		t.Run(fmt.Sprint(point, "_", victim), func(t *testing.T) {
			t.Parallel()
			killOnce(t, victim, rand.New(rand.NewPCG(*killSeed, point)), true)
		})
	}
}

const (
	turnSteps = 10
	// turnRequests counts one for each step, two of the subagent's, and the last.
	turnRequests = turnSteps + 3
	subagentStep = 7
	lastWord     = "all-done"
)

func stepName(n int) string { return fmt.Sprintf("step-%02d", n) }

// noteStep leaves a line each time that it runs.
func noteStep(n int) testkit.Call {
	return testkit.Call{Name: "shell", Arguments: fmt.Sprintf(`{"command": "echo %s >> ran"}`, stepName(n))}
}

// nextStep goes by the history alone. So it asks for a call again just if belay has forgotten it.
func nextStep(heard string) testkit.Reply {
	n := strings.Count(heard, "<call ") + 1
	call := noteStep(n)
	switch isSubagent := strings.Contains(heard, "\nuser: take a step"); {
	case isSubagent && n == 1:
		call = noteStep(subagentStep)
	case isSubagent, strings.Contains(heard, "\nassistant: "+lastWord):
		return testkit.Reply{Text: "noted"}
	case n > turnSteps:
		return testkit.Reply{Text: lastWord}
	case n == subagentStep:
		call = testkit.Call{Name: "subagent", Arguments: `{"prompt": "take a step"}`}
	case n%2 == 0:
		call = testkit.Call{Name: "jobs__echo", Arguments: fmt.Sprintf(`{"step": %q}`, stepName(n))}
	}
	return testkit.Reply{Text: "on to the next", Calls: []testkit.Call{call}}
}

func killOnce(t *testing.T, victim string, random *rand.Rand, hasRival bool) {
	mode := "full"
	if hasRival {
		mode = "ask"
	}
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.NoTasks}, "keepWorking: true\ntasks: {yieldAfter: 1h}\nmode: "+mode)
	host := r.world.HostOf(r.session.ID)
	rival := *r
	if hasRival {
		rival.launch()
		r.must(rival.editor.Load(r.session))
	}

	// The kill comes up to 32 ms after one of the model's requests.
	left, reached := 1+random.IntN(turnRequests), make(chan struct{})
	r.world.Model.Improvise(func(heard string) testkit.Reply {
		if left--; left == 0 {
			close(reached)
		}
		return nextStep(heard)
	})
	r.editor.Prompt(r.session, "take ten steps")
	r.await("the point of the kill", reached)
	<-time.After(time.Duration(random.Int64N(int64(time.Millisecond << random.IntN(6)))))
	if victim != "editor" {
		r.must(host.Kill())
	}
	if victim != "host" {
		r.must(r.world.Quit(r.editor))
	}
	_, err := r.editor.Wait()
	r.must(err)
	if hasRival {
		if victim == "editor" { // it answers the rest alone
			rival.shows(lastWord)
		}
		r.must(r.world.Quit(rival.editor))
	}
	if victim == "editor" && random.IntN(2) == 0 { // then the turn needs no load at all
		r.must(r.world.AwaitNoProcess())
		r.checkSteps(false)
	}

	r.world.V2 = random.IntN(2) == 0
	r.launch()
	r.must(r.editor.Load(r.session))
	r.shows(lastWord)
	if screen := r.editor.Screen(r.session); strings.Count(screen, lastWord) != 1 || strings.Count(screen, "\ntool ") < turnSteps {
		t.Errorf("the load has missed or doubled something:\n%s", screen)
	}
	r.must(r.world.Quit(r.editor))
	r.must(r.world.AwaitNoProcess())
	r.checkSteps(victim != "editor")
}

// await is quicker to see its moment than [testkit.Until].
func (r *rig) await(what string, done <-chan struct{}) {
	failed := make(chan error, 1)
	go func() {
		failed <- testkit.Until(what, func() bool {
			select {
			case <-done:
				return true
			default:
				return false
			}
		})
	}()
	select {
	case <-done:
	case err := <-failed:
		r.must(err)
	}
}

// checkSteps demands a finished turn, whose steps ran once each. The end of a host may cut one off.
func (r *rig) checkSteps(hostKilled bool) {
	ran, err := os.ReadFile(filepath.Join(r.session.Dir, "ran"))
	r.must(err)
	var missed []int
	for n := 1; n <= turnSteps; n++ {
		switch runs := strings.Count(string(ran)+r.server.Log(), stepName(n)); {
		case runs == 0:
			missed = append(missed, n)
		case runs > 1:
			r.tb.Errorf("step %d ran %d times", n, runs)
		}
	}
	if len(missed) > 1 || len(missed) == 1 && !hostKilled {
		r.tb.Errorf("the steps %v never ran:\n%s", missed, r.world.Model.Heard())
	}
	log := r.records()
	relayed := 0 // a subagent's request has a card in this log too
	for _, record := range log {
		if call, ok := record.Event.(session.ToolCall); ok && call.Direct {
			relayed++
		}
	}
	if calls, results := count[session.ToolCall](log), count[session.ToolResult](log); calls != turnSteps+relayed || results != calls {
		r.tb.Errorf("the log has %d results for %d calls", results, calls)
	}
	for _, record := range slices.Backward(log) {
		if end, ok := record.Event.(session.TurnEnd); ok {
			if end.Reason != session.StopDone && !hostKilled {
				r.tb.Errorf("the turn ended with %s", end.Reason)
			}
			return
		}
	}
	r.tb.Error("the turn never ended")
}
