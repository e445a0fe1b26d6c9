package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/testkit"
)

// awayWork is how many tasks a host follows while its editor is away. The odd ones are commands.
const awayWork = 6

// fillWhileAway has tasks end on a full disk, with only a host to see it, which may then be killed.
func fillWhileAway(t *testing.T, random *rand.Rand) {
	r := newRigOnSmallDisk(t, testkit.ServerOptions{Dialect: testkit.Extension, HTTP: true, Pushes: true}, "tasks: {yieldAfter: 20ms}")
	host, commands := r.world.HostOf(r.session.ID), workshop(r.session.Dir)
	r.startAwayWork(commands)
	r.must(r.world.Quit(r.editor))
	finish := func(numbers []int) {
		for _, i := range numbers {
			r.finishAwayWork(commands, i+1)
		}
	}
	order, early := random.Perm(awayWork), 1+random.IntN(awayWork)
	free := r.fill()
	finish(order[:early])
	dawdle(random)
	if random.IntN(2) == 0 {
		r.must(host.Kill())
		r.world.Model.ExpectAnyPrefix() // what could not be stored is missing from the next request
	}
	free()
	finish(order[early:])

	r.launch()
	r.must(r.editor.Load(r.session))
	r.must(testkit.Until("every task's result to be stored", func() bool { return len(readLog(r.records()).results) == awayWork }))
	r.must(r.world.Quit(r.editor))
	r.must(r.world.AwaitNoProcess())
	log := readLog(r.records())
	for call, n := range log.work {
		if results := log.results[call]; len(results) != 1 || !strings.Contains(results[0], made(n)) {
			t.Errorf("work %d has the results %q", n, results)
		}
	}
	runs := len(r.server.Jobs())
	for _, pids := range commands.runs() {
		runs += len(pids)
	}
	if runs != awayWork {
		t.Errorf("%d tasks made %d runs", awayWork, runs)
	}
}

// startAwayWork returns when all the work runs, and its handles are on disk.
func (r *rig) startAwayWork(commands workshop) {
	r.must(commands.install())
	r.world.Model.Improvise(commands.model)
	var prompt string
	for n := 1; n <= awayWork; n++ {
		prompt += fmt.Sprintf("work %d with %s! ", n, []workKind{"jobs__build", inShell}[n%2])
	}
	r.editor.Prompt(r.session, prompt)
	r.must(testkit.Until("the work to run", func() bool {
		return len(commands.waiting()) == awayWork/2 && len(readLog(r.records()).tasks) == awayWork
	}))
	if confine.Proven().Namespaces {
		r.checkConfined(commands)
	}
}

// checkConfined keeps the soak from passing with its commands outside the sandbox.
func (r *rig) checkConfined(commands workshop) {
	own, err := os.Readlink("/proc/self/ns/user")
	r.must(err)
	for _, n := range commands.waiting() {
		if theirs, err := os.Readlink(commands.path(fmt.Sprint(n, ".namespace"))); theirs == own || err != nil {
			r.tb.Errorf("work %d is not in a sandbox: %s, %v", n, theirs, err)
		}
	}
}

func (r *rig) finishAwayWork(commands workshop, n int) {
	jobs := r.server.Jobs()
	if i := slices.IndexFunc(jobs, func(j *testkit.Job) bool { return workNumber(j.Arguments()) == n }); i >= 0 {
		jobs[i].Finish(made(n))
		return
	}
	r.must(testkit.Until(fmt.Sprintf("work %d to take its result", n), func() bool { return commands.release(n) }))
}
