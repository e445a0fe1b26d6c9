package e2e

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
)

var (
	soakSessions = flag.Int("soak.sessions", 4, "how many sessions TestSoak keeps open")
	soakTasks    = flag.Int("soak.tasks", 20, "how many tasks it starts on MCP servers at least")
	soakSeed     = flag.Uint64("soak.seed", 1, "the seed of its faults")
)

// A soak is two windows on one store. In each round every session is told to
// start one piece of work, while one fault strikes one window.
type soak struct {
	*testing.T
	// plan draws the faults and the work. chance draws what depends on timing,
	// which would otherwise change a seed's plan from run to run.
	plan, chance *rand.Rand

	world    *testkit.World
	servers  []*testkit.Server
	commands workshop
	windows  [2]*testkit.Editor
	sessions [2][]testkit.Session
	flooded  bool
	fillings int
	ledger
}

// TestSoak is small here; `make soak` runs it in full.
func TestSoak(t *testing.T) {
	t.Parallel()
	s := newSoak(t)
	fresh := s.freshFootprint()
	s.open()
	faults := []func(window int){s.kill, s.killRunners, s.crashServers, s.fillDisk, s.deafen, s.contend}
	for round := 0; round < len(faults) || len(s.serverTasks()) < *soakTasks; round++ {
		if round > 10 + 4**soakTasks / *soakSessions {
			t.Fatalf("%d rounds have started only %d tasks", round, len(s.serverTasks()))
		}
		if round%len(faults) == 0 {
			s.plan.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		window := s.plan.IntN(2)
		s.ask(1 - window)
		faults[round%len(faults)](window)
		s.finish(2)
	}
	// A window that was killed last would have had nothing to leak.
	s.ask(0)
	s.ask(1)
	s.settle()
	s.checkLeaks(fresh)
	s.checkLedger()
}

func newSoak(t *testing.T) *soak {
	s := &soak{
		T: t, plan: rand.New(rand.NewPCG(*soakSeed, 0)), chance: rand.New(rand.NewPCG(*soakSeed, 1)),
		commands: workshop(t.TempDir()), ledger: newLedger(),
	}
	var err error
	s.world, err = testkit.NewWorld(t.TempDir())
	s.must(err)
	t.Cleanup(func() {
		err := s.world.Close()
		s.killLeftovers()
		s.must(err)
	})
	s.must(s.commands.install())
	s.must(s.world.WriteSettings(s.world.ModelSettings() + s.commands.settings() + "mode: full\ntasks: {yieldAfter: 20ms, timeout: 0}\n"))
	for _, options := range []testkit.ServerOptions{{Name: "s0", Dialect: testkit.Core}, {Name: "s1", Dialect: testkit.Extension, HTTP: true}} {
		options.Pushes, options.Poll = true, time.Second
		server, err := s.world.Serve(options)
		s.must(err)
		s.servers = append(s.servers, server)
	}
	s.world.Model.Improvise(s.commands.model)
	return s
}

func (s *soak) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// open starts both windows and their sessions, with a task on each server.
func (s *soak) open() {
	s.launch(0)
	s.launch(1)
	for i := range *soakSessions {
		opened, err := s.windows[i%2].New(s.TempDir(), s.servers...)
		s.must(err)
		s.sessions[i%2] = append(s.sessions[i%2], opened)
	}
	s.stock(0, onStdio, onHTTP)
	s.stock(1, onStdio, onHTTP)
	if !slices.ContainsFunc(s.processes(), process.isServer) {
		s.Fatal("the stdio servers cannot be found, to be crashed or counted")
	}
}

func (s *soak) launch(window int) {
	editor, err := s.world.Launch(s.TempDir())
	s.must(err)
	s.must(editor.Initialize())
	s.windows[window] = editor
	for _, one := range s.sessions[window] {
		s.must(editor.Resume(one))
	}
}

// settle ends all work and all turns, and closes the sessions.
func (s *soak) settle() {
	for window, editor := range s.windows {
		for _, one := range s.sessions[window] {
			for _, text := range []string{"anything else?", "/tasks wait"} {
				turn, done := editor.Prompt(one, text), make(chan error, 1)
				go func() { _, err := turn.Wait(); done <- err }()
				s.must(testkit.Until("the work to end", func() bool { s.finish(1); return len(done) > 0 }))
				s.must(<-done)
			}
			s.must(editor.Close(one))
		}
	}
}
