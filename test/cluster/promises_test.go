//go:build cluster && unix

package cluster

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/internal/job/postgres/pgtest"
)

func TestLabelsAndAFront(t *testing.T) {
	t.Parallel()
	s := newService(t)
	front := s.machine("front", "workers: 0\nlabels: [gpu, linux]").up()
	training, building := front.start("train", "training"), front.start("quick", "building")
	s.machine("plain", "labels: [linux]").up()
	front.reaches(building, "completed")
	if a := front.get(training); a.StatusMessage != "queued" {
		t.Fatalf("with no machine for it, the task is %+v", a)
	}
	s.machine("large", "labels: [linux, gpu, fast]").up()
	for name, want := range map[string]string{"building": "plain", "training": "large"} {
		if got := s.started(name).machine; got != want {
			t.Errorf("%s ran on %s, want %s", name, got, want)
		}
	}
	front.insist("tasks/cancel", params{TaskID: training})
	until(t, "the end of the cancelled command", s.started("training").ended)
}

func TestCommandOutlivesServerAndDatabase(t *testing.T) {
	t.Parallel()
	s := newService(t)
	worker, front := s.machine("worker", "").up(), s.machine("front", "workers: 0").up()
	id := front.start("gated", "a")
	until(t, "the log's first line", func() bool { return front.log(id) == "before\n" })
	worker.kill()
	s.postgres.Crash()
	s.put("a.open", "")
	until(t, "the command's end", s.started("a").ended)
	s.postgres.Up()
	worker.up()
	const output = "before\nmeanwhile\nafter\n"
	if result := front.reaches(id, "completed").text(); !strings.HasPrefix(result, output) {
		t.Errorf("the result is %q", result)
	}
	worker.kill()
	if log := front.log(id); log != output {
		t.Errorf("the log is %q", log)
	}
	s.ranOnce("a")
}

func TestWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	s := newService(t)
	worker := s.machine("worker", "").up()
	id := worker.start("gated", "a")
	until(t, "the first status", func() bool { return worker.get(id).StatusMessage == "before" })
	worker.link.cut()
	s.put("a.speak", "")
	until(t, "more output", func() bool { return s.has("a.spoke") })
	// Each takes as long as the worker tries one write.
	for method, p := range map[string]params{"tools/call": named("quick", "refused"), "tasks/get": {TaskID: id}, "tasks/cancel": {TaskID: id}} {
		if _, err := worker.call(method, p); !retryable(err) {
			t.Errorf("%s: got %v, want an error that may be retried", method, err)
		}
	}
	worker.link.mend()
	until(t, "what was printed meanwhile", func() bool {
		return worker.get(id).StatusMessage == "meanwhile" && worker.log(id) == "before\nmeanwhile\n"
	})
	worker.reaches(worker.start("quick", "later"), "completed")
	if s.runs("refused") != nil {
		t.Error("a call that was refused has run")
	}
}

func TestLeaseRunsOut(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct{ leave, back func(*machine) }{
		"its server is killed": {(*machine).kill, func(m *machine) { m.up() }},
		"its link is cut":      {func(m *machine) { m.link.cut() }, func(m *machine) { m.link.mend() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newService(t)
			front, worker := s.machine("front", "workers: 0").up(), s.machine("worker", "workers: 1\nlease: 4s").up()
			id := front.start("gated", "a")
			command := s.started("a")
			fault.leave(worker)
			lost := front.reaches(id, "failed")
			if !strings.Contains(lost.StatusMessage, "outcome unknown") || command.ended() {
				t.Fatalf("the task is %+v, and its command has ended: %v", lost, command.ended())
			}
			fault.back(worker)
			until(t, "the machine to stop its command", command.ended)
			front.reaches(front.start("quick", "next"), "completed")
			if now := worker.get(id); !reflect.DeepEqual(now, lost) {
				t.Errorf("the ended task has changed from %+v to %+v", lost, now)
			}
			s.ranOnce("a")
		})
	}
}

func TestShutdownOnACutLink(t *testing.T) {
	t.Parallel()
	s := newService(t)
	worker := s.machine("worker", "").up()
	id := worker.start("gated", "a")
	s.started("a")
	worker.link.cut()
	if _, err := worker.call("tasks/get", params{TaskID: id}); !retryable(err) {
		t.Fatalf("got %v, want an error that may be retried", err)
	}
	must(t, worker.server.Signal(os.Interrupt))
	_, err := worker.server.Wait()
	must(t, err)
	worker.link.mend()
	s.put("a.open", "")
	worker.up().reaches(id, "completed")
	s.ranOnce("a")
}

func TestQuestionThroughAnotherServer(t *testing.T) {
	t.Parallel()
	s := newService(t)
	front := s.machine("front", "workers: 0").withFunctions().up()
	id := front.insist("tools/call", params{Name: "confirm_delete"}).TaskID
	pushed := front.listen(id)
	awaitPush(t, pushed, "working")
	s.machine("worker", "").withFunctions().up()
	answers := map[string]json.RawMessage{}
	for key := range awaitPush(t, pushed, "input_required").InputRequests {
		answers[key] = json.RawMessage(`{"action": "accept", "content": {"confirm": true}}`)
	}
	front.insist("tasks/update", params{TaskID: id, Responses: answers})
	if result := awaitPush(t, pushed, "completed").text(); result != "Answered." {
		t.Errorf("the result is %q", result)
	}
}

func TestWrongPasswordIsNotShown(t *testing.T) {
	t.Parallel()
	s := newService(t)
	pgtest.Exec(t, s.address, "ALTER ROLE belay PASSWORD 'another'")
	m := s.machine("one", "") // its end looks for the password
	server, err := m.world.Start(m.dir, m.args...)
	must(t, err)
	if code, err := server.Wait(); err != nil || code == 0 || !strings.Contains(server.Stderr(), "password authentication failed") {
		t.Errorf("got the code %d, %v and %q", code, err, server.Stderr())
	}
}
