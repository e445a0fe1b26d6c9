//go:build zed && linux

package zed

import (
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// TestLateQuestion checks that the key for "allow" answers the request that the user sees.
func TestLateQuestion(t *testing.T) {
	world := newWorld(t)
	server := serveBuilds(t, world)
	zed := newEditor(t, world, project)
	zed.open()
	job := startTask(zed, world.Model, server)

	job.Ask("Drop the orders table first? It has two million rows, the migration cannot alter it in place, "+
		"and no backup has been made since Tuesday.", "yes", "no")
	zed.wire.has(`"method":"session/request_permission"`, `orders table`)
	zed.screen.shows("since Tuesday")
	zed.screen.shows("Asked by the background task")
	zed.screen.save("question")

	world.Model.Queue(calls(shell("touch marker")), says("The marker is there."))
	zed.send("Leave a marker")
	zed.awaitRequest(`touch marker`)
	zed.screen.save("newer-request")

	zed.allow()
	zed.wire.turnEnds()
	zed.fileHolds("marker", "")
	if state := job.State(); state != "input_required" {
		t.Fatalf("the key has answered the task's question too: the task is %s", state)
	}
	zed.wire.has(`"method":"session/request_permission"`, `orders table`)
	zed.screen.shows("Decline")
	zed.screen.save("question-again")

	zed.allow()
	must(t, testkit.Until("the task to get its answer", func() bool { return job.State() == "working" }))

	// The result opens a turn, for which Zed has no spinner.
	world.Model.Queue(testkit.Reply{Text: "The build is done, so I will publish it.", Pause: true})
	job.Finish("Built shop-1.1.tar.gz")
	zed.screen.shows("will publish")
	zed.screen.shows("belay is working")
	zed.screen.save("woken")
	world.Model.Unpause()
	zed.screen.hides("belay is working")
	zed.screen.save("done")
}

// TestSeveralRequests has a reply whose calls all need consent.
func TestSeveralRequests(t *testing.T) {
	world := newWorld(t)
	zed := newEditor(t, world, project)
	zed.open()

	const long = "touch first-of-several-long-names.txt second-of-several-long-names.txt third-of-several-long-names.txt && sh check.sh --verbose --finally"
	world.Model.Queue(calls(readVersion), calls(editVersion, shell(long), call("write", "path", "news.txt", "content", "Faster\n"), shell("touch last")))
	zed.send("Do it all")
	zed.awaitRequest(`"type":"diff"`)
	zed.screen.save("first")

	zed.allow()
	zed.wire.has(`"method":"session/request_permission"`, `finally`)
	zed.screen.shows("finally")
	zed.screen.save("long-command")

	zed.allow()
	zed.wire.has(`"method":"session/request_permission"`, `news\.txt`)
	zed.screen.shows("Faster")
	zed.screen.save("after-failure")

	// Zed holds a message back while a turn is open, until Return is pressed again.
	world.Model.Queue(says("It is for the release notes."))
	zed.sendNow("What is that file for?")
	zed.screen.shows("release notes")
	zed.fileIsMissing("news.txt")
	zed.fileIsMissing("last")
	zed.screen.save("message")
}

func TestPlan(t *testing.T) {
	world := newWorld(t)
	must(t, world.WriteSettings(world.ModelSettings()+"mode: plan\n"))
	zed := newEditor(t, world, project)
	zed.open()

	news := calls(call("write", "path", "news.txt", "content", "Faster\n"))
	news.Pause = true
	world.Model.Queue(
		calls(call("ask_user", "question", "Which version comes next? The changes since the last release include one that breaks the API of the cart.",
			"choices", []string{"1.1", "2.0, since a change that breaks an API calls for a new major version by the project's own rules"})),
		calls(call("propose_plan", "plan", "## Release\n\n1. Write `news.txt`.\n2. Run the checks.\n3. Tag the commit.")),
		news,
		says("The news are written."),
	)
	zed.send("Plan the release")
	zed.screen.shows("Decline")
	zed.screen.save("question")

	zed.allow()
	zed.screen.shows("Tag the commit")
	zed.screen.shows("keep planning")
	zed.screen.save("plan")

	zed.screen.click("and accept")
	zed.wire.has(`"sessionUpdate":"tool_call"`, `news\.txt.*…`)
	zed.screen.shows("Write news")
	zed.screen.save("streaming")

	world.Model.Unpause()
	zed.wire.turnEnds()
	zed.fileHolds("news.txt", "Faster\n")
	zed.screen.shows("news are written")
	zed.screen.save("done")
}

// TestSandboxAccess has a request whose reason a command's card cannot show.
func TestSandboxAccess(t *testing.T) {
	world := newWorld(t)
	must(t, world.WriteSettings(world.ModelSettings()+"mode: auto\n"))
	zed := newEditor(t, world, project)
	write(t, zed.project+"/../notes/prices", "apples 3\n")
	zed.open()

	world.Model.Queue(calls(call("shell", "command", "cat ~/notes/prices", "sandbox_access", []string{"~/notes"})), says("Apples cost three."))
	zed.send("Look the prices up")
	zed.awaitRequest(`notes`)
	zed.screen.shows("Asked because")
	zed.screen.shows("not run yet")
	zed.screen.save("consent")

	zed.allow()
	zed.wire.turnEnds()
	zed.wire.has(`"terminal_output"`, `apples 3`)
	zed.screen.shows("cost three")
	zed.screen.save("done")
}
