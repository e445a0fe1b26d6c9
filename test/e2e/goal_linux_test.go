package e2e

import (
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

// TestKillsOfAGoal kills a goal at random points: its host, or all of its processes at once. It then
// carries the goal on as a reboot would, or by a load. The full run is `make kills`.
func TestKillsOfAGoal(t *testing.T) {
	for point := range uint64(*kills) {
		victim := []string{"host", "power"}[point%2]
		t.Run(fmt.Sprint(point, "_", victim), func(t *testing.T) {
			t.Parallel()
			killGoal(t, victim, rand.New(rand.NewPCG(*killSeed, point)))
		})
	}
}

// goalSteps is how many steps the goal needs. The model claims to be done after every second one.
const goalSteps = 6

// nextGoalStep goes by the history alone, as [nextStep] does.
func nextGoalStep(heard string) testkit.Reply {
	made, lines := strings.Count(heard, "<call "), strings.Split(strings.TrimSpace(heard), "\n")
	last := lines[len(lines)-1]
	if made%2 == 0 && strings.HasPrefix(last, "tool: ") || made >= goalSteps && !strings.Contains(last, "check has not passed") {
		return testkit.Reply{Text: lastWord}
	}
	command := "echo " + stepName(made+1) + " >> ran"
	if made+1 >= goalSteps {
		command += "; touch finished"
	}
	return testkit.Reply{Calls: []testkit.Call{{Name: "shell", Arguments: fmt.Sprintf(`{"command": %q}`, command)}}}
}

func killGoal(t *testing.T, victim string, random *rand.Rand) {
	// With the short time, a check moves to the background, which under ACP v2 ends a turn.
	yieldAfter, requests := "1h", goalSteps*3/2
	if random.IntN(2) == 0 {
		yieldAfter, requests = "20ms", goalSteps+1 // a step that is slow makes the model skip a claim
	}
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.NoTasks}, "keepWorking: true\nmode: full\ntasks: {yieldAfter: "+yieldAfter+"}")
	r.world.Model.ExpectAnyPrefix() // after a kill, the word of the restart may join the message with a check's result
	if yieldAfter != "1h" {
		r.must(r.world.Quit(r.editor))
		r.must(r.world.AwaitNoProcess())
		r.world.V2 = true
		r.launch()
		r.must(r.editor.Load(r.session))
	}
	host := r.world.HostOf(r.session.ID)

	left, reached := 1+random.IntN(requests), make(chan struct{})
	r.world.Model.Improvise(func(heard string) testkit.Reply {
		if left--; left == 0 {
			close(reached)
		}
		return nextGoalStep(heard)
	})
	r.editor.Prompt(r.session, "/goal take the steps --until sleep 0.1; test -e finished")
	r.await("the point of the kill", reached)
	<-time.After(time.Duration(random.Int64N(int64(time.Millisecond << random.IntN(9)))))
	if victim == "power" {
		r.must(r.world.PowerCut())
	} else {
		r.must(host.Kill())
	}
	_, err := r.editor.Wait()
	r.must(err)

	if random.IntN(2) == 0 {
		r.belay("sessions", "continue", "all")
	} else {
		r.world.V2 = random.IntN(2) == 0
		r.launch()
		r.must(r.editor.Load(r.session))
	}
	if report := r.belay("sessions", "wait", r.session.ID); !strings.HasPrefix(report, "Outcome: done\n") {
		t.Errorf("the report is:\n%s", report)
	}
	r.must(r.world.Quit(r.editor))
	r.must(r.world.AwaitNoProcess())
	r.checkGoal()
}

// belay returns what a command has printed. It must succeed.
func (r *rig) belay(args ...string) string {
	r.tb.Helper()
	p, err := r.world.Start(r.session.Dir, args...)
	r.must(err)
	code, err := p.Wait()
	r.must(err)
	if code != 0 {
		r.tb.Fatalf("belay %v has exited with %d:\n%s%s", args, code, p.Stdout(), p.Stderr())
	}
	return p.Stdout()
}

// checkGoal demands one verdict, which a check has proved, and no step that ran twice.
func (r *rig) checkGoal() {
	ran, err := os.ReadFile(filepath.Join(r.session.Dir, "ran"))
	r.must(err)
	if steps := slices.Sorted(strings.FieldsSeq(string(ran))); len(slices.Compact(slices.Clone(steps))) != len(steps) {
		r.tb.Errorf("a step ran twice: %v", steps)
	}
	if _, err := os.Stat(filepath.Join(r.session.Dir, "finished")); err != nil {
		r.tb.Errorf("the goal is done, and its check would fail: %v", err)
	}
	log := r.records()
	if verdicts := count[session.GoalEnd](log); verdicts != 1 {
		r.tb.Errorf("the log has %d verdicts", verdicts)
	}
	if calls, results := count[session.ToolCall](log), count[session.ToolResult](log); calls != results {
		r.tb.Errorf("the log has %d results for %d calls", results, calls)
	}
}
