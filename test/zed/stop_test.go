//go:build zed && linux

package zed

import (
	"image"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// TestStopDuringConsent has a server beside the request, on which Zed puts a red cross at the Stop.
func TestStopDuringConsent(t *testing.T) {
	world := newWorld(t)
	must(t, world.WriteSettings(world.ModelSettings()+`permissions: {allow: ["shell:sh serve.sh"]}`+"\n"))
	zed := newEditor(t, world, projectWith("serve.sh", "echo listening\n"+waitForGate))
	zed.open()

	world.Model.Queue(calls(call("shell", "command", "sh serve.sh", "background", true)), calls(shell("touch marker")))
	zed.send("Start the server and leave a marker")
	zed.awaitRequest(`touch marker`)
	zed.screen.save("consent")

	zed.stop()
	zed.wire.has(`"sessionUpdate":"tool_call_update"`, `"status":"in_progress"`, `serve\.sh`)
	zed.screen.hides("Allow")
	refused := zed.screen.shows("not run")
	must(t, testkit.Until("only the refused command to have a red cross", func() bool {
		top := refused.Y - 80 // of that command's card
		return zed.screen.hasRed(image.Rect(900, top, 1000, refused.Y)) && !zed.screen.hasRed(image.Rect(900, 90, 1000, top))
	}))
	zed.screen.shows("still running")
	zed.wire.hasExactly(0, `^to editor`, `-32800`)
	zed.fileIsMissing("marker")
	zed.screen.save("stopped")

	world.Model.Queue(says("The server has ended.")) // its result starts the model
	zed.openGate()
	zed.screen.shows("server has ended")
}

// TestStopBesideSubagent checks that a Stop is no answer to a background subagent's request.
func TestStopBesideSubagent(t *testing.T) {
	world := newWorld(t)
	must(t, world.WriteSettings(world.ModelSettings()+"tasks: {yieldAfter: 1s}\n"))
	zed := newEditor(t, world, project)
	zed.open()

	marker := calls(shell("touch marker"))
	marker.Pause = true
	world.Model.Queue(
		calls(call("subagent", "prompt", "Leave a marker", "description", "Leave a marker")),
		marker,
		testkit.Reply{Text: "While it works, here is a long story", Hang: true},
	)
	zed.send("Have a subagent leave a marker")
	zed.screen.shows("long story")
	world.Model.Unpause()
	zed.awaitRequest(`touch marker`)
	zed.screen.shows("subagent asks")
	zed.screen.save("consent")

	zed.stop()
	zed.awaitRequest(`touch marker`)
	zed.screen.shows("Waiting for your answer")
	zed.screen.save("asked-again")

	world.Model.Queue(says("It is there."), says("The subagent has left its marker."))
	zed.allow()
	zed.screen.shows("has left its")
	zed.fileHolds("marker", "")
	zed.screen.save("done")
}
