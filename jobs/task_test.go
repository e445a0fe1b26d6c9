//go:build unix

package jobs_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestLifeCycle(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		id := c.start("gated", object{"gate": "a"})
		pushed := c.either("notifications/tasks/status", "notifications/tasks")
		if c.version == modern {
			c.begin("subscriptions/listen", object{"notifications": object{"taskIds": []string{id}}})
			c.await("method", "notifications/subscriptions/acknowledged", "params.notifications.taskIds.0", id)
		} else {
			c.await("method", "notifications/progress", "params.progress", "1", "params.total", "2")
			expect(t, c.call("tasks/list", nil), "result.tasks.0.taskId", id, "result.tasks.1", "null")
		}
		c.await("method", pushed, "params.taskId", id, "params.statusMessage", "step 1/2")
		expect(t, c.about("tasks/get", id), "result.status", "working", "result."+c.either("ttlMs", "ttl"), "null")
		expect(t, c.log(id), "result.contents.0.text", "step 1/2\n")

		s.put("a", "")
		c.await("method", pushed, "params.status", "completed")
		expect(t, c.result(id), "content.0.text", "~opened a", "isError", "false",
			"structuredContent.exitCode", "0", "content.1.uri", "belay-job://tasks/"+id+"/log")
		expect(t, c.log(id), "result.contents.0.text", "step 1/2\nopened a\n")

		ended := c.about("tasks/get", id).at("result").String()
		expect(t, c.about("tasks/cancel", id), "error.code", c.either("-32602", "null"))
		expect(t, c.about("tasks/get", id), "result", ended)
	})
}

func TestNonZeroExitKeepsItsResult(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, _ *site, c *client) {
		result := c.errorResult(c.start("script", object{"text": "echo first; seq 200000; echo last >&2; exit 3"}))
		expect(t, result, "isError", "true", "structuredContent.exitCode", "3", "content.0.text", "~first", "content.0.text", "~last")
		if size := len(result.String()); size > 200_000 {
			t.Errorf("the result has %d bytes, which is more than a head and a tail", size)
		}
	})
}

func TestOutputCannotMarkATaskAsQueued(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	c := s.overStdio(&client{t: t, version: modern, tasks: true})
	id := c.start("script", object{"text": "echo 1; echo queued; sh gated.sh a >/dev/null"})
	s.started("a")
	var task value
	until(t, "the last line", func() bool {
		task = c.about("tasks/get", id).at("result")
		return strings.Contains(task.at("statusMessage").String(), "queued")
	})
	expect(t, task, "_meta", "null")
}

func TestCancelEndsTheProcessTree(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		id := c.start("script", object{"text": "sh gated.sh child & sh -c 'sh gated.sh grandchild; :' & wait"})
		queued := c.start("gated", object{"gate": "queued"})
		child, shell := s.started("child")
		grandchild, _ := s.started("grandchild")
		for _, id := range []string{queued, id} {
			expect(t, c.about("tasks/cancel", id), "result.status", c.either("cancelled", "null"), "error", "null")
			c.reaches(id, "cancelled")
		}
		for _, pid := range []int{shell, child, grandchild} {
			gone(t, pid)
		}
		c.result(c.start("script", object{"text": "true"}))
		if s.runs("queued") > 0 {
			t.Error("a job ran that was cancelled in the queue")
		}
	})
}

func TestCancelKillsWhatIgnoresTERM(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	c := s.overStdio(&client{t: t, version: modern, tasks: true})
	id := c.start("script", object{"text": "(trap '' TERM; sh gated.sh deaf) & wait"})
	deaf, _ := s.started("deaf")
	c.about("tasks/cancel", id)
	gone(t, deaf)
}

func TestTimeout(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		expect(t, c.errorResult(c.start("hasty", nil)), "isError", "true", "content.0.text", "~timed out")
		if s.runs("never") > 0 { // on a loaded machine the time may be up first
			command, _ := s.started("never")
			gone(t, command)
		}
	})
}

func TestExpiredTaskIsCollected(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		id := c.start("brief", nil)
		until(t, "the task to expire", func() bool { return c.about("tasks/get", id).is("error.code", "-32602") })
		expect(t, c.log(id), "error.code", c.either("-32002", "-32602"))
		s.open()
		until(t, "the log to go", func() bool { return s.stateFiles(id) == nil })
	})
}

func TestAsyncAfter(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		reply := c.call("tools/call", c.tool("patient", nil))
		expect(t, reply, c.either("result.task.status", "result.content.0.text"), c.either("working", "~early"))
		id := c.start("soon", object{"gate": "a"})
		s.put("a", "")
		expect(t, c.result(id), "content.0.text", "~opened a")
	})
}

func TestFullQueueRefuses(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		ids := []string{c.start("gated", object{"gate": "0"})}
		s.started("0")
		ids = append(ids, c.start("gated", object{"gate": "1"}), c.start("gated", object{"gate": "2"}))
		expect(t, c.call("tools/call", c.tool("gated", object{"gate": "3"})), "error.code", "-32000", "error.message", "~full")
		for i, id := range ids {
			s.started(fmt.Sprint(i))
			if s.runs(fmt.Sprint(i+1)) > 0 {
				t.Fatal("two jobs run on one worker")
			}
			s.put(fmt.Sprint(i), "")
			c.result(id)
		}
		c.result(c.start("gated", object{"gate": "0"}))
	})
}

func TestPlainCall(t *testing.T) {
	everyWay(t, plain, func(t *testing.T, s *site, c *client) {
		call := c.begin("tools/call", c.tool("gated", object{"gate": "a"}))
		c.await("method", "notifications/progress", "params.progressToken", fmt.Sprint(call), "params.message", "step 1/2", "params.total", "2")
		s.put("a", "")
		expect(t, c.reply(call), "result.content.0.text", "~opened a", "result.task", "null", "result.taskId", "null",
			"result.resultType", c.either("null", "complete"))

		call = c.begin("tools/call", c.tool("gated", object{"gate": "b"}))
		command, _ := s.started("b")
		c.withdraw(call)
		gone(t, command)
		c.call("tools/list", nil)
		if late := c.all("id", fmt.Sprint(call)); late != nil {
			t.Errorf("a cancelled call was answered: %s", late)
		}
	})
}

func TestProgressGrowsWithoutAPattern(t *testing.T) {
	everyWay(t, plain, func(t *testing.T, s *site, c *client) {
		call := c.begin("tools/call", c.tool("script", object{"text": "sh gated.sh a; sh gated.sh b >/dev/null"}))
		first := c.await("params.message", "step 1/2").at("params.progress")
		s.put("a", "")
		second := c.await("params.message", "opened a").at("params.progress")
		if second.v.(float64) <= first.v.(float64) {
			t.Errorf("progress went from %s to %s", first, second)
		}
		s.put("b", "")
		c.reply(call)
	})
}

func TestParamsStayText(t *testing.T) {
	t.Parallel()
	c := newSite(t, "").overStdio(&client{t: t, version: modern})
	for _, word := range []string{"", "two words", "$(echo x); `echo y` | cat", "$HOME ${HOME} ~ *", "{{word}}", `'"\n`, "a\nb", "ü😀"} {
		expect(t, c.call("tools/call", c.tool("say", object{"word": word})), "result.content.0.text", "~<"+word+">", "result.isError", "false")
	}
	for _, arguments := range []object{{"word": "--help"}, {"word": 7}, {"word": "a\x00b"}, {"word": "a", "other": 1}, nil} {
		reply := c.call("tools/call", c.tool("say", arguments))
		expect(t, reply, "result.isError", "true", "result.structuredContent", "null")
		if why := reply.at("result.content.0.text").String(); !strings.Contains(why, "word") && !strings.Contains(why, "other") {
			t.Errorf("%v is refused without its param: %s", arguments, why)
		}
	}
}

func TestEachVersionGetsOnlyWhatItKnows(t *testing.T) {
	t.Parallel()
	url := newSite(t, "").listen()
	for version, link := range map[string]string{"2024-11-05": "null", "2025-03-26": "null", "2025-06-18": "resource_link"} {
		c := dial(url, "", &client{t: t, version: version})
		expect(t, c.call("tools/call", object{"name": "patient", "task": object{}}), "result.content.0.text", "~early", "result.content.1.type", link)
		expect(t, c.call("tools/list", nil), "result.tools.0.execution", "null", "result.ttlMs", "null")
		expect(t, c.call("tasks/list", nil), "error.code", "-32601")
	}

	c := dial(url, "", &client{t: t, version: core, tasks: true})
	expect(t, c.call("tools/list", nil), "result.tools", `~"taskSupport":"optional"`)
	expect(t, c.call("tools/call", c.tool("say", object{"word": "a"})), "error.code", "-32601")
	expect(t, c.call("tools/call", c.tool("gated", nil)), "error.code", "-32602", "error.message", "~gate")
	expect(t, c.call("tools/call", c.tool("unknown", nil)), "error.code", "-32602")
	expect(t, c.call("tasks/list", object{"cursor": "?"}), "error.code", "-32602")

	c = dial(url, "", &client{t: t, version: modern})
	expect(t, c.call("server/discover", nil), "result.capabilities.extensions", `{"io.modelcontextprotocol/tasks":{}}`, "result.cacheScope", "private")
	expect(t, c.call("resources/templates/list", nil), "result.resourceTemplates.0.uriTemplate", "belay-job://tasks/{taskId}/log")
	expect(t, c.about("tasks/get", "x"), "error.code", "-32021")
	expect(t, c.call("subscriptions/listen", object{"notifications": object{"taskIds": []string{"x"}}}), "error.code", "-32021")
	expect(t, c.about("tasks/result", "x"), "error.code", "-32601")
}
