package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

var (
	crashes   = flag.Int("crashes", 12, "at how many random points TestCrashes kills belay")
	crashSeed = flag.Uint64("crashseed", 1, "the seed of those points")
)

// TestCrashes kills belay at random points of a task's life. The full run is
//
//	go test ./test/e2e -run TestCrashes -crashes 200 -v
func TestCrashes(t *testing.T) {
	for point := range uint64(*crashes) {
		t.Run(fmt.Sprint(point), func(t *testing.T) {
			t.Parallel()
			crashOnce(t, rand.New(rand.NewPCG(*crashSeed, point)))
		})
	}
}

func crashOnce(t *testing.T, random *rand.Rand) {
	toss := func() bool { return random.IntN(2) == 0 }
	options := testkit.ServerOptions{Dialect: testkit.Core, HTTP: toss(), Pushes: toss(), Poll: 20 * time.Millisecond}
	if toss() {
		options.Dialect = testkit.Extension
	}
	r := newRig(t, options, fmt.Sprintf("tasks: {yieldAfter: %dms}", 1+random.IntN(60)))
	r.world.Model.Improvise(func(heard string) testkit.Reply {
		if strings.Contains(heard, "<call ") || strings.Contains(heard, "and now?") {
			return testkit.Reply{Text: "noted"}
		}
		return testkit.Reply{Calls: []testkit.Call{{Name: "jobs__build", Arguments: "{}"}}}
	})

	// The kill comes some way into the task's life, and up to 32 ms after a step of it.
	r.editor.Prompt(r.session, "build it")
	steps := []func(){
		func() { r.nextJob() },
		func() { r.server.Jobs()[0].Report("linking") },
		func() { r.shows("noted") },
		func() { r.finishJobs() },
	}
	for _, step := range steps[:random.IntN(len(steps)+1)] {
		step()
	}
	<-time.After(time.Duration(random.Int64N(int64(time.Millisecond << random.IntN(6)))))
	r.must(r.editor.Kill())

	left := r.records()
	stored, ended := count[session.TaskAccepted](left) > 0, count[session.ToolResult](left) > 0
	t.Logf("on disk: call %t, handle %t, result %t", count[session.CallStarted](left) > 0, stored, ended)
	if toss() {
		r.finishJobs()
	}
	r.launch()
	if toss() {
		r.must(r.editor.Load(r.session))
	} else {
		r.must(r.editor.Resume(r.session))
	}
	r.finishJobs()
	if stored && !ended {
		r.shows("tool completed")
	}
	_, err := r.editor.Prompt(r.session, "and now?").Wait()
	r.must(err)

	heard, runs := r.world.Model.Heard(), len(r.server.Jobs())
	switch results := strings.Count(heard, "artifact-7"); {
	case runs > 1:
		t.Errorf("the call ran %d times", runs)
	case stored && results != 1:
		t.Errorf("the model got the result %d times:\n%s", results, heard)
	case !stored && runs == 1 && !strings.Contains(heard, "outcome is unknown"):
		t.Errorf("the model was not told that the outcome is unknown:\n%s", heard)
	}
	if log := r.records(); count[session.ToolResult](log) != count[session.ToolCall](log) {
		t.Errorf("the log has %d results for %d calls", count[session.ToolResult](log), count[session.ToolCall](log))
	}
}
