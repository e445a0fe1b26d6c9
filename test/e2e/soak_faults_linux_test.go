package e2e

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

// dawdle lets the next fault strike at a random point of the work.
func dawdle(random *rand.Rand) { <-time.After(time.Duration(random.IntN(300)) * time.Millisecond) }

func (s *soak) kill(window int) {
	s.stock(window, inShell, asJob)
	s.ask(window)
	dawdle(s.plan)
	s.witness()
	s.must(s.windows[window].Kill())
	s.finish(2)
	s.launch(window)
}

func (s *soak) killRunners(window int) {
	stocked := s.stock(window, inShell, asJob)
	s.ask(window)
	s.witness()
	for _, n := range stocked {
		runner := inspect(inspect(s.commands.runs()[n][0]).parent)
		if !runner.isRunner() || !slices.Contains(s.processes(), runner) {
			s.Fatalf("work %d runs under %v, which is no runner of this test", n, runner)
		}
		s.must(syscall.Kill(runner.pid, syscall.SIGKILL))
		s.bereft[n] = true
	}
}

func (s *soak) crashServers(window int) {
	s.ask(window)
	dawdle(s.plan)
	s.witness()
	for _, p := range s.processes() {
		if p.parent == s.windows[window].PID() && p.isServer() {
			_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have gone
		}
	}
	s.servers[1].SetDown(true)
	s.finish(2)
	dawdle(s.plan)
	s.servers[1].SetDown(false)
}

// fillDisk stands in for a full disk with a file size limit of zero, under which
// each write fails. Some runners are spared, as if they had written just in time.
// Every other time belay is killed, with results that it could not store.
func (s *soak) fillDisk(window int) {
	pid := s.windows[window].PID()
	stocked := s.stock(window, inShell, inShell, inShell, asJob)
	runs := s.commands.runs()
	spared := []int{inspect(runs[stocked[0]][0]).parent, inspect(runs[stocked[1]][0]).parent}
	s.witness()
	s.must(limitFiles(pid, 0))
	for _, p := range s.processes() {
		if p.isRunnerOf(pid) && !slices.Contains(spared, p.pid) {
			_ = limitFiles(p.pid, 0) // it may have gone
		}
	}
	for _, n := range stocked {
		s.must(testkit.Until("a command to take its result", func() bool { return s.commands.release(n) }))
		dawdle(s.plan)
	}
	s.finish(2)
	if refused := s.ask(window); refused != len(s.sessions[window]) {
		s.Errorf("only %d messages were refused while nothing could be written", refused)
	}
	if s.fillings++; s.fillings%2 == 1 {
		s.must(s.windows[window].Kill())
		defer s.launch(window)
	}
	// A process that starts meanwhile inherits the limit.
	s.must(testkit.Until("every process to be able to write", func() bool {
		limited := slices.DeleteFunc(s.processes(), func(p process) bool {
			var now unix.Rlimit
			return unix.Prlimit(p.pid, unix.RLIMIT_FSIZE, nil, &now) != nil || now.Cur != 0
		})
		for _, p := range limited {
			_ = limitFiles(p.pid, unix.RLIM_INFINITY) // it may have gone
		}
		return len(limited) == 0
	}))
}

func limitFiles(pid int, bytes uint64) error {
	return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil)
}

func (s *soak) deafen(window int) {
	s.ask(window)
	meanwhile := func() {
		for _, task := range s.serverTasks() {
			if task.State() == "working" {
				task.Report(strings.Repeat("chatter ", 100))
			}
		}
		s.finish(2)
		dawdle(s.plan)
		if s.ask(1-window) > 0 {
			s.Error("one window's editor holds up the other")
		}
	}
	if !s.flooded {
		s.flooded = true
		s.flood(s.windows[window], meanwhile)
		return
	}
	s.windows[window].StopReading()
	defer s.windows[window].ReadOn()
	meanwhile()
}

const (
	floodRequest = "flood me!"
	// backlog is how much belay lets wait for its editor.
	backlog = 8 << 20
	// floodSize is more than the backlog and a write of as much again can hold.
	floodSize = 2*backlog + 4<<20
)

// floodText streams in words of 1 MiB.
func floodText() string { return strings.Repeat(strings.Repeat("x", 1<<20-1)+" ", floodSize>>20) }

// flood calls meanwhile while a deaf editor's backlog is full. belay must wait
// for the editor, and then deliver all.
func (s *soak) flood(editor *testkit.Editor, meanwhile func()) {
	one, err := editor.New(s.TempDir())
	s.must(err)
	stored := func() (bytes int) {
		for _, r := range s.records(one.ID) {
			if text, ok := r.Event.(session.Text); ok {
				bytes += len(text.Text)
			}
		}
		return bytes
	}
	editor.StopReading()
	turn := editor.Prompt(one, floodRequest)
	func() {
		defer editor.ReadOn()
		s.must(testkit.Until("the backlog to fill", func() bool { return stored() > backlog }))
		meanwhile()
		taken := stored()
		if taken >= floodSize {
			s.Error("belay did not wait for its deaf editor")
		}
		s.Logf("belay took %d MiB of an answer of %d MiB while its editor was deaf", taken>>20, floodSize>>20)
	}()
	_, err = turn.Wait()
	s.must(err)
	if screen := editor.Screen(one); !strings.Contains(screen, strings.TrimSpace(floodText())) {
		s.Errorf("the editor got %d bytes of an answer of %d", len(screen), floodSize)
	}
	s.must(editor.Close(one))
}

func (s *soak) contend(window int) {
	s.ask(window)
	if s.windows[1-window].Resume(s.sessions[window][0]) == nil {
		s.Fatal("a session has two writers")
	}
}
