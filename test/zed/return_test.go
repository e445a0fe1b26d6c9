//go:build zed && linux

package zed

import "testing"

// TestReturnToWork comes back to a turn that is still open. Zed starts a new belay for each load,
// whose host passes the messages on to the host that has the session.
func TestReturnToWork(t *testing.T) {
	const title = "Test and then publish"
	world := newWorld(t)
	must(t, world.WriteSettings(world.ModelSettings()+`permissions: {allow: ["shell:sh test.sh"]}`+"\n"))
	zed := newEditor(t, world, projectWith("test.sh", "echo testing\n"+waitForGate))
	zed.open()
	session := zed.wire.sessionID()

	world.Model.Queue(calls(shell("sh test.sh")), calls(shell("touch packed"), shell("touch published")))
	zed.send(title)
	zed.wire.has(`"terminal_output"`, `testing`)
	zed.openThreadAgain(title)
	zed.screen.shows("belay is working")
	zed.screen.shows("still running")
	zed.screen.save("at-work")

	zed.openGate()
	zed.awaitRequest(`touch packed`)
	zed.openThreadAgain(title)
	zed.awaitRequest(`touch packed`)
	zed.screen.shows("Waiting for your answer")
	zed.screen.shows("not run yet")
	zed.screen.save("waiting")
	zed.allow()
	zed.awaitRequest(`touch published`)
	zed.fileHolds("packed", "")

	// Without the first host, the one that loads the thread has the session itself. It does not
	// know the old request, so the model makes the call again.
	world.Model.Queue(calls(shell("touch published")))
	zed.newThread()
	must(t, world.HostOf(session).Kill())
	zed.openThread(title)
	zed.awaitRequest(`touch published`)
	zed.screen.save("waiting-in-new-host")

	world.Model.Queue(says("It is published."))
	zed.allow()
	zed.screen.shows("is published")
	zed.screen.hides("belay is working")
	zed.fileHolds("published", "")
	zed.screen.save("done")
}

// TestMessageInPlaceOfAnswer writes while a request waits. After a load, Zed does not hold that back.
func TestMessageInPlaceOfAnswer(t *testing.T) {
	world := newWorld(t)
	zed := newEditor(t, world, project)
	zed.open()

	world.Model.Queue(calls(shell("touch marker")), says("It shows that the tests have run."))
	zed.send("Leave a marker")
	zed.awaitRequest(`touch marker`)
	zed.openThreadAgain("Leave a marker")
	zed.awaitRequest(`touch marker`)

	zed.send("What is that for?")
	zed.wire.turnEnds()
	zed.screen.shows("tests have run")
	zed.screen.hides("Allow")
	zed.fileIsMissing("marker")
	zed.screen.save("answer")
}
