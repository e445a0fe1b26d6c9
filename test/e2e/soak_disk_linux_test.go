package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

var soakDisks = flag.Int("soak.disks", 0, "how many disks TestSoakOnAFullDisk fills for each kind of work")

// TestSoakOnAFullDisk fills the disk of a host's state: at a random point of ten steps, and
// while it follows tasks with no editor. Its commands run in the sandbox.
func TestSoakOnAFullDisk(t *testing.T) {
	if *soakDisks == 0 {
		t.Skip("`make soak` runs it")
	}
	if !mayMount(t) {
		return
	}
	for point := range uint64(*soakDisks) {
		for name, fill := range map[string]func(*testing.T, *rand.Rand){"steps": fillOnce, "tasks": fillWhileAway} {
			t.Run(fmt.Sprint(name, "_", point), func(t *testing.T) {
				t.Parallel()
				fill(t, rand.New(rand.NewPCG(*soakSeed, point)))
			})
		}
	}
}

// newRigOnSmallDisk gives belay's state a file system of its own.
func newRigOnSmallDisk(t *testing.T, options testkit.ServerOptions, settings string) *rig {
	if !confine.Offered() {
		t.Skip("this system has no sandbox")
	}
	disk := t.TempDir()
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Unmount(disk, unix.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return newRigIn(t, disk, options, "keepWorking: true\nmode: auto\n"+settings)
}

// fill returns the function that frees the disk again.
func (r *rig) fill() (free func()) {
	filler := filepath.Join(r.world.Home, "filler")
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		r.tb.Errorf("filling the disk gives %v", err)
	}
	return func() { r.must(os.Remove(filler)) }
}

func fillOnce(t *testing.T, random *rand.Rand) {
	const prompt = "take ten steps"
	r := newRigOnSmallDisk(t, testkit.ServerOptions{Dialect: testkit.NoTasks}, "tasks: {yieldAfter: 1h}")
	host := r.world.HostOf(r.session.ID)
	left, reached := 1+random.IntN(turnRequests), make(chan struct{})
	r.world.Model.Improvise(func(heard string) testkit.Reply {
		if left--; left == 0 {
			close(reached)
		}
		return nextStep(heard)
	})
	r.editor.Prompt(r.session, prompt)
	r.await("the point of the fault", reached)
	<-time.After(time.Duration(random.Int64N(int64(time.Millisecond << random.IntN(6)))))
	free := r.fill()
	dawdle(random)
	if random.IntN(2) == 0 {
		r.must(host.Kill())
		r.world.Model.ExpectAnyPrefix() // what could not be stored is missing from the session's next request, and from its subagent's
	}
	r.must(r.world.Quit(r.editor))
	free()

	r.launch()
	r.must(r.editor.Load(r.session))
	_, err := r.editor.Prompt(r.session, "go on").Wait()
	r.must(err)
	r.shows(lastWord)
	r.must(r.world.Quit(r.editor))
	r.must(r.world.AwaitNoProcess())
	r.checkResults()

	r.fill()
	for _, args := range [][]string{{"sessions", "export", r.session.ID}, {"sessions", "delete", r.session.ID}} {
		belay, err := r.world.Start(r.session.Dir, args...)
		r.must(err)
		if code, err := belay.Wait(); code != 0 || err != nil {
			t.Errorf("%q on a full disk: %d, %v: %s", args, code, err, belay.Stderr())
		}
	}
}

// checkResults holds the log to what has run: nothing twice, and all that it says has.
func (r *rig) checkResults() {
	ran, _ := os.ReadFile(filepath.Join(r.session.Dir, "ran")) // the disk may have stopped every command
	runs := func(step string) int { return strings.Count(string(ran)+r.server.Log(), step) }
	for n := 1; n <= turnSteps; n++ {
		if runs(stepName(n)) > 1 {
			r.tb.Errorf("step %d ran %d times", n, runs(stepName(n)))
		}
	}
	log, steps := r.records(), map[string]string{}
	for _, record := range log {
		switch e := record.Event.(type) {
		case session.ToolCall:
			steps[e.ID] = regexp.MustCompile(`step-\d+`).FindString(e.Input)
		case session.ToolResult:
			if step := steps[e.Call]; step != "" && e.State == session.Completed && runs(step) == 0 {
				r.tb.Errorf("%s counts as done, and never ran", step)
			}
		}
	}
	if calls, results := count[session.ToolCall](log), count[session.ToolResult](log); calls < turnSteps || results != calls {
		r.tb.Errorf("the log has %d results for %d calls", results, calls)
	}
}
