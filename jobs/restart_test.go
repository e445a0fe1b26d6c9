//go:build unix

package jobs_test

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"

	"github.com/belay/belay/jobs"
)

func TestJobsOutliveAKilledServer(t *testing.T) {
	t.Parallel()
	for _, version := range []string{core, modern} {
		s := newSite(t, "workers: 2")
		c, server := s.spawn(version)
		meanwhile, running := c.start("gated", object{"gate": "meanwhile"}), c.start("gated", object{"gate": "running"})
		queued := c.start("gated", object{"gate": "queued"})
		_, runner := s.started("meanwhile")
		s.started("running")
		must(t, server.Process.Kill())
		c.work.Wait() // no runner holds the server's output open
		s.put("meanwhile", "")
		gone(t, runner)

		c, _ = s.spawn(version)
		expect(t, c.about("tasks/get", meanwhile), "result.status", "completed")
		expect(t, c.about("tasks/get", running), "result.status", "working")
		for gate, id := range map[string]string{"meanwhile": meanwhile, "running": running, "queued": queued} {
			s.put(gate, "")
			expect(t, c.result(id), "content.0.text", "~opened "+gate)
			if n := s.runs(gate); n != 1 {
				t.Errorf("%s ran %d times", gate, n)
			}
		}
	}
}

func TestDeadRunnerFailsItsTask(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{true, false} {
		s := newSite(t, "workers: 1")
		c, server := s.spawn(modern)
		id, next := c.start("gated", object{"gate": "a"}), c.start("script", object{"text": "true"})
		_, runner := s.started("a")
		if restart {
			must(t, server.Process.Kill())
			c.work.Wait()
		}
		must(t, syscall.Kill(runner, syscall.SIGKILL))
		gone(t, runner)
		if restart {
			c, _ = s.spawn(modern)
		}
		expect(t, c.reaches(id, "failed"), "error.code", "-32603")
		c.result(next)
		if n := s.runs("a"); n != 1 {
			t.Errorf("the job ran %d times", n)
		}
	}
}

func TestDeadRunnersChildrenEndWithItsTask(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux is a command recorded before it starts")
	}
	s := newSite(t, "")
	c, _ := s.spawn(modern)
	id := c.start("script", object{"text": "sleep 60 & echo $! > child; kill -9 $PPID; wait"})
	c.reaches(id, "failed")
	gone(t, s.pids("child")[0])
}

func TestEndOfInput(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	c, server := s.spawn(core)
	slow := c.begin("tools/call", object{"name": "gated", "arguments": object{"gate": "a"}})
	list := c.begin("tasks/list", nil)
	must(t, c.pipe.Close())
	must(t, server.Wait())
	expect(t, c.reply(slow), "error.message", "~stopped waiting")
	id := c.reply(list).at("result.tasks.0.taskId").String()

	s.put("a", "")
	c, _ = s.spawn(core)
	expect(t, c.result(id), "content.0.text", "~opened a")
}

func TestOnExitStop(t *testing.T) {
	t.Parallel()
	s := newSite(t, "onExit: stop\nstopAfter: 200ms")
	c, server := s.spawn(modern)
	id := c.start("gated", object{"gate": "a"})
	command, _ := s.started("a")
	must(t, c.pipe.Close())
	must(t, server.Wait())
	gone(t, command)
	c, _ = s.spawn(modern)
	expect(t, c.about("tasks/get", id), "result.status", "failed")
}

func TestOnExitStopSparesTheJobsOfAnotherFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	c, server := s.spawn(modern)
	id := c.start("gated", object{"gate": "a"})
	s.started("a")
	must(t, c.pipe.Close())
	must(t, server.Wait())

	options := newSite(t, "onExit: stop\nstopAfter: 1ms").options()
	options.Home = s.options().Home
	other, err := jobs.Open(t.Context(), options)
	must(t, err)
	must(t, other.Close(t.Context()))

	s.put("a", "")
	c, _ = s.spawn(modern)
	expect(t, c.result(id), "content.0.text", "~opened a")
}

func TestTwoServersShareOneLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t, "workers: 1")
	one, _ := s.spawn(modern)
	other, _ := s.spawn(core)
	clients := []*client{one, other}
	var ids []string
	for i := range 8 {
		// mkdir fails while another job is between these two commands.
		ids = append(ids, clients[i%2].start("script", object{"text": fmt.Sprintf("mkdir busy && sh gated.sh %d && rmdir busy", i)}))
	}
	for i, id := range ids {
		s.started(fmt.Sprint(i))
		s.put(fmt.Sprint(i), "")
		expect(t, clients[(i+1)%2].result(id), "isError", "false")
	}
	for i := range ids {
		if n := s.runs(fmt.Sprint(i)); n != 1 {
			t.Errorf("job %d ran %d times", i, n)
		}
	}
}
