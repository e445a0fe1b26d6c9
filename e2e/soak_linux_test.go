package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/store"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

var (
	soakSessions = flag.Int("soak.sessions", 4, "how many sessions TestSoak keeps open")
	soakTasks    = flag.Int("soak.tasks", 20, "how many tasks it starts at least")
	soakSeed     = flag.Uint64("soak.seed", 1, "the seed of its faults")
)

// A soak is two windows on one store. In each round every session is told to
// start one task, "job N", while one fault strikes one window.
type soak struct {
	*testing.T
	random   *rand.Rand
	world    *testkit.World
	servers  []*testkit.Server
	windows  [2]*testkit.Editor
	sessions [2][]testkit.Session
	sent     int
	acked    map[string][]int // by session
}

// TestSoak is small here; `make soak` runs it in full.
func TestSoak(t *testing.T) {
	t.Parallel()
	s := newSoak(t)
	faults := []func(window int){s.kill, s.crashServers, s.fillDisk, s.deafen, s.contend}
	for round := 0; round < len(faults) || len(s.jobs()) < *soakTasks; round++ {
		if round > 10 + 4**soakTasks / *soakSessions {
			t.Fatalf("%d rounds have started only %d tasks", round, len(s.jobs()))
		}
		if round%len(faults) == 0 {
			s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		window := s.random.IntN(2)
		s.ask(1 - window)
		faults[round%len(faults)](window)
		s.finish(2)
	}
	s.settle()
	s.checkLeaks()
	s.checkLogs()
}

func newSoak(t *testing.T) *soak {
	s := &soak{T: t, random: rand.New(rand.NewPCG(*soakSeed, 0)), acked: map[string][]int{}}
	var err error
	s.world, err = testkit.NewWorld(t.TempDir())
	s.must(err)
	t.Cleanup(func() { s.must(s.world.Close()) })
	s.must(s.world.WriteSettings(s.world.ModelSettings() + "mode: full\ntasks: {yieldAfter: 20ms, timeout: 0}\n"))
	for _, options := range []testkit.ServerOptions{{Name: "s0", Dialect: testkit.Core}, {Name: "s1", Dialect: testkit.Extension, HTTP: true}} {
		options.Pushes, options.Poll = true, time.Second
		server, err := s.world.Serve(options)
		s.must(err)
		s.servers = append(s.servers, server)
	}
	s.world.Model.Improvise(startJobs)
	s.launch(0)
	s.launch(1)
	for i := range *soakSessions {
		opened, err := s.windows[i%2].New(t.TempDir(), s.servers...)
		s.must(err)
		s.sessions[i%2] = append(s.sessions[i%2], opened)
	}
	return s
}

var jobRequest = regexp.MustCompile(`job (\d+)!`)

// startJobs is a model that starts each job that it has not started yet.
func startJobs(heard string) testkit.Reply {
	reply := testkit.Reply{Text: "noted"}
	for _, match := range jobRequest.FindAllStringSubmatch(heard, -1) {
		n, _ := strconv.Atoi(match[1])
		if call := (testkit.Call{Name: fmt.Sprintf("s%d__build", n%2), Arguments: fmt.Sprintf(`{"n":%d}`, n)}); !strings.Contains(heard, "__build "+call.Arguments) {
			reply.Calls = append(reply.Calls, call)
		}
	}
	return reply
}

func (s *soak) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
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

// ask returns how many messages were refused. It steers, since the reply to
// that says that the message is on disk.
func (s *soak) ask(window int) (refused int) {
	for _, one := range s.sessions[window] {
		s.sent++
		params := json.RawMessage(fmt.Sprintf(`{"sessionId": %q, "prompt": [{"type": "text", "text": "job %d!"}]}`, one.ID, s.sent))
		if s.windows[window].Send("_session/steering", params).Wait(nil) == nil {
			s.acked[one.ID] = append(s.acked[one.ID], s.sent)
		} else {
			refused++
		}
	}
	return refused
}

func (s *soak) jobs() []*testkit.Job { return slices.Concat(s.servers[0].Jobs(), s.servers[1].Jobs()) }

// finish ends one in n of the running jobs.
func (s *soak) finish(n int) {
	for _, job := range s.jobs() {
		if job.State() == "working" && s.random.IntN(n) == 0 {
			job.Finish("made " + job.Arguments())
		}
	}
}

// dawdle lets the next fault strike at a random point of the work.
func (s *soak) dawdle() { <-time.After(time.Duration(s.random.IntN(300)) * time.Millisecond) }

func (s *soak) kill(window int) {
	s.ask(window)
	s.dawdle()
	s.must(s.windows[window].Kill())
	s.finish(2)
	s.launch(window)
}

func (s *soak) crashServers(window int) {
	s.ask(window)
	s.dawdle()
	for _, pid := range children(s.windows[window].PID()) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone
	}
	s.servers[1].SetDown(true)
	s.finish(2)
	s.dawdle()
	s.servers[1].SetDown(false)
}

// fillDisk stands in for a full disk with a file size limit of zero, under which each write fails.
func (s *soak) fillDisk(window int) {
	limit := func(bytes uint64) {
		s.must(unix.Prlimit(s.windows[window].PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(0)
	s.finish(2)
	if refused := s.ask(window); refused != len(s.sessions[window]) {
		s.Errorf("only %d messages were refused while nothing could be written", refused)
	}
	if limit(unix.RLIM_INFINITY); s.random.IntN(2) == 0 {
		s.must(s.windows[window].Kill())
		s.launch(window)
	}
}

func (s *soak) deafen(window int) {
	s.ask(window)
	defer s.windows[window].Deafen()()
	for _, job := range s.jobs() {
		if job.State() == "working" {
			job.Report(strings.Repeat("chatter ", 100))
		}
	}
	s.dawdle()
	if s.ask(1-window) > 0 {
		s.Error("one window's editor holds up the other")
	}
}

func (s *soak) contend(window int) {
	s.ask(window)
	if s.windows[1-window].Resume(s.sessions[window][0]) == nil {
		s.Fatal("a session has two writers")
	}
}

// settle ends all jobs and all turns, and closes the sessions.
func (s *soak) settle() {
	for window, editor := range s.windows {
		for _, one := range s.sessions[window] {
			for _, text := range []string{"anything else?", "/tasks wait"} {
				turn, done := editor.Prompt(one, text), make(chan error, 1)
				go func() { _, err := turn.Wait(); done <- err }()
				s.must(testkit.Until("the jobs to end", func() bool { s.finish(1); return len(done) > 0 }))
				s.must(<-done)
			}
			s.must(editor.Close(one))
		}
	}
}

func children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have gone
		for word := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(word)
			pids = append(pids, child)
		}
	}
	return pids
}

var sessionWork = regexp.MustCompile(`belay/(agent|internal/(mcp|model|store))[./]`)

func (s *soak) checkLeaks() {
	s.must(testkit.Until("the stdio servers to end", func() bool { return s.servers[0].Processes() == 0 }))
	for _, editor := range s.windows {
		// Its pipes, the store's files, the poller, the watcher, and a runner that waits for a command.
		const descriptors, processes = 16, 1
		var open []string
		err := testkit.Until("descriptors and processes to be freed", func() bool {
			open, _ = filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", editor.PID()))
			return len(open) <= descriptors && len(children(editor.PID())) <= processes
		})
		if err != nil {
			for i := range open {
				open[i], _ = os.Readlink(open[i])
			}
			s.Errorf("%v: %v, and the processes %v", err, open, children(editor.PID()))
		}
		s.must(editor.Signal(syscall.SIGQUIT)) // which prints every goroutine
		_, err = editor.Wait()
		s.must(err)
		_, dump, ok := strings.Cut(editor.Stderr(), "SIGQUIT")
		if !ok {
			s.Error("belay printed no goroutines")
		}
		for stack := range strings.SplitSeq(dump, "\n\n") {
			if sessionWork.MatchString(stack) {
				s.Errorf("a goroutine outlives its session:\n%s", stack)
			}
		}
		s.Logf("%d descriptors and %d goroutines are left, the runtime's included", len(open), strings.Count(dump, "\ngoroutine "))
	}
}

func (s *soak) checkLogs() {
	ran := map[string]bool{}
	for _, job := range s.jobs() {
		if ran[job.Arguments()] {
			s.Errorf("%s ran twice", job.Arguments())
		}
		ran[job.Arguments()] = true
	}
	db, err := store.Open(s.Context(), s.world.Home)
	s.must(err)
	defer db.Close()
	s.must(db.Check(s.Context()))
	var prompts, handles int
	for id, acked := range s.acked {
		records, err := db.Records(s.Context(), id)
		s.must(err)
		prompts, handles = prompts+len(acked), handles+count[session.TaskAccepted](records)
		s.checkLog(records, acked)
	}
	s.Logf("%d messages were acknowledged of %d sent; %d tasks ran, and %d had their handles stored", prompts, s.sent, len(ran), handles)
}

func (s *soak) checkLog(records []session.Record, acked []int) {
	prompts, inputs, results := map[string]int{}, map[string]string{}, map[string][]string{}
	var accepted []string
	for _, r := range records {
		switch e := r.Event.(type) {
		case session.Prompt:
			prompts[session.TextOf(e.Content)]++
		case session.ToolCall:
			inputs[e.ID] = e.Input
		case session.TaskAccepted:
			accepted = append(accepted, e.Call)
		case session.ToolResult:
			results[e.Call] = append(results[e.Call], session.TextOf(e.Content))
		}
	}
	for _, n := range acked {
		if got := prompts[fmt.Sprintf("job %d!", n)]; got != 1 {
			s.Errorf("message %d is in the log %d times", n, got)
		}
	}
	for _, call := range accepted {
		if want := []string{"made " + inputs[call]}; !slices.Equal(results[call], want) {
			s.Errorf("a stored task has the results %q, want %q", results[call], want)
		}
	}
}
