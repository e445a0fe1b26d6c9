//go:build zed && linux

// Package zed drives the real Zed, with belay as its agent, on an X server
// without a monitor. Only the model and the task server are scripted. Run it with
// `make zed`, and look at the pictures that it leaves.
//
// A step queues the model's replies, acts as the user through an [editor], checks
// the [wire], waits for the [screen] to catch up, and saves a picture.
package zed

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/internal/testkit/logintest"
)

var (
	zedProgram = flag.String("zed", "", "the `path` of zed-editor")
	outputDir  = flag.String("out", "", "the `folder` for screenshots and traces")
)

func TestMain(m *testing.M) { testkit.Main(m) }

var project = map[string]string{
	"pkg/__init__.py": "\"\"\"A small shop.\"\"\"\n\nVERSION = \"1.0\"\n",
	"check.sh": `printf '\033[32mPASSED\033[0m test_cart\n'
printf '\033[31mFAILED\033[0m test_changelog: no entry for 1.1\n'
exit 3
`,
}

var (
	readVersion = testkit.Call{Name: "read", Arguments: `{"path": "pkg/__init__.py"}`}
	editVersion = testkit.Call{Name: "edit", Arguments: `{"path": "pkg/__init__.py", "old_string": "1.0", "new_string": "1.1"}`}
	build       = testkit.Call{Name: "ci__build", Arguments: `{}`}
	edited      = strings.Replace(project["pkg/__init__.py"], "1.0", "1.1", 1)
)

func TestMainJob(t *testing.T) {
	world := newWorld(t)
	server := serveBuilds(t, world)
	zed := newEditor(t, world, project)
	zed.open()

	answerPrompt(zed, world.Model)
	editWithConsent(zed, world.Model)
	runFailingCommand(zed, world.Model)
	job := startTask(zed, world.Model, server)
	talkMeanwhile(zed, world.Model)
	listTasks(zed)
	zed.quit()
	returnToResult(zed, world.Model, job)
	if n := len(server.Jobs()); n != 1 {
		t.Errorf("the build ran %d times", n)
	}
	stopWokenModel(zed, world.Model, server)
}

func answerPrompt(zed *editor, model *testkit.Model) {
	model.Queue(calls(readVersion), says("The shop is at version 1.0."))
	zed.send("Which version is this?")
	zed.wire.turnEnds()
	zed.wire.has(`"method":"fs/read_text_file"`, `__init__\.py`)
	zed.screen.shows("shop is at version")
	zed.screen.save("prompt")
}

func editWithConsent(zed *editor, model *testkit.Model) {
	model.Queue(calls(editVersion), says("The version is raised."))
	zed.send("Make it 1.1")
	zed.awaitRequest(`"type":"diff"`)
	// Bare underscores would be Markdown's bold.
	zed.wire.hasExactly(0, `"title":"[^"`+"`"+`]*__init__`)
	zed.fileHolds("pkg/__init__.py", project["pkg/__init__.py"])
	zed.screen.save("consent")

	zed.allow()
	zed.wire.turnEnds()
	zed.wire.has(`"method":"fs/write_text_file"`)
	zed.fileHolds("pkg/__init__.py", edited)
	zed.screen.shows("version is raised")
	zed.screen.save("edit")
}

func runFailingCommand(zed *editor, model *testkit.Model) {
	model.Queue(calls(testkit.Call{Name: "shell", Arguments: `{"command": "sh check.sh"}`}), says("One check fails: the changelog lacks an entry."))
	zed.send("Run the checks")
	zed.awaitRequest(`sh check\.sh`)
	zed.wire.hasExactly(1, `"sessionUpdate":"tool_call"`, `"terminal_info"`, `"cwd":"[^"]*/shop"`)
	zed.screen.save("command-consent")

	zed.allow()
	zed.wire.turnEnds()
	zed.wire.hasExactly(1, `"terminal_output"`, `\\u001b\[31mFAILED`)
	zed.wire.hasExactly(1, `"terminal_exit"`, `"exit_code":3`)
	zed.screen.shows("changelog lacks")
	zed.screen.save("command")
}

func startTask(zed *editor, model *testkit.Model, server *testkit.Server) *testkit.Job {
	model.Queue(calls(build), says("The build runs in the background."))
	zed.send("Build it anyway")
	job, err := server.NextJob()
	must(zed.t, err)
	zed.wire.turnEnds()
	job.Report("compiling 12 of 40")
	zed.wire.has(`"sessionUpdate":"tool_call_update"`, `compiling 12 of 40`)
	zed.screen.shows("compiling")
	zed.screen.save("task")
	return job
}

func talkMeanwhile(zed *editor, model *testkit.Model) {
	model.Queue(says("Add a line for 1.1 to the changelog."))
	zed.send("Meanwhile, how do I mend that check?")
	zed.wire.turnEnds()
	zed.wire.hasExactly(0, `"method":"session/cancel"`)
	zed.screen.shows("Add a line")
	zed.screen.save("meanwhile")
}

func listTasks(zed *editor) {
	zed.send("/tasks")
	zed.wire.turnEnds()
	zed.wire.has(`"sessionUpdate":"agent_message_chunk"`, `compiling 12 of 40`)
	zed.screen.shows("working")
	zed.screen.save("tasks")
}

// returnToResult ends the task while Zed is closed, and the model goes on with it.
func returnToResult(zed *editor, model *testkit.Model, job *testkit.Job) {
	if state := job.State(); state != "working" {
		zed.t.Fatalf("after the quit the task is %s", state)
	}
	model.Queue(says("The build has finished: `shop-1.1.tar.gz` is ready."))
	job.Finish("Built shop-1.1.tar.gz")
	must(zed.t, testkit.Until("the model to get the result", func() bool { return model.Queued() == 0 }))
	zed.open()
	zed.openThread("Which version")
	zed.wire.has(`"status":"completed"`, `Built shop-1\.1`)
	zed.screen.shows("build has finished")
	zed.wire.hasExactly(0, `"method":"session/prompt"`)
	zed.wire.hasExactly(1, `"terminal_output"`, `FAILED`)
	if heard := model.Heard(); !strings.Contains(heard, "Built shop-1.1.tar.gz") {
		zed.t.Errorf("the model never got the result:\n%s", heard)
	}
	zed.screen.save("result")
}

// stopWokenModel stops work for which Zed has no button. It does so in a loaded
// thread, because Zed refuses a slash command if it has missed their list.
func stopWokenModel(zed *editor, model *testkit.Model, server *testkit.Server) {
	model.Queue(calls(build), says("A second build is under way."), testkit.Reply{Text: "It failed, so I am reading the log", Hang: true})
	zed.send("Build it again")
	job, err := server.NextJob()
	must(zed.t, err)
	zed.wire.turnEnds()
	job.Fail("out of disk space")
	zed.screen.shows("reading the log")

	zed.send("/stop")
	zed.wire.turnEnds()
	zed.screen.shows("Stopped")
	zed.screen.save("stop")
}

// TestLeaveInMidTurn opens another thread, upon which Zed kills the first one's belay.
func TestLeaveInMidTurn(t *testing.T) {
	world := newWorld(t)
	must(t, world.WriteSettings(world.ModelSettings()+"mode: full\n"))
	zed := newEditor(t, world, project)
	zed.open()

	world.Model.Queue(
		calls(readVersion),
		calls(testkit.Call{Name: "shell", Arguments: `{"command": "echo waiting; until [ -e gate ]; do sleep 0.1; done"}`}),
		calls(editVersion),
		says("The version was raised while you were away."),
	)
	zed.send("Raise the version when the gate opens")
	zed.wire.has(`"terminal_output"`, `waiting`)
	zed.screen.save("at-work")

	zed.newThread()
	zed.openGate()
	must(t, testkit.Until("the turn to end", func() bool { return world.Model.Queued() == 0 }))
	zed.fileHolds("pkg/__init__.py", edited)

	zed.openThread("Raise the version")
	zed.screen.shows("while you were away")
	zed.wire.hasExactly(0, `"method":"session/prompt"`)
	zed.wire.hasExactly(1, `"agent_message_chunk"`, `away`)
	zed.screen.save("finished")
}

func TestLogin(t *testing.T) {
	world := newWorld(t)
	must(t, world.WriteSettings("model: openai/coder\n"))
	world.Env = append(world.Env, "OPENAI_BASE_URL="+world.Model.URL())
	zed := newEditor(t, world, project)
	zed.open()

	zed.send("Hello")
	zed.wire.has(`"code":-32000`)
	zed.screen.shows("belay has no")
	zed.screen.save("no-key")

	zed.screen.click("Authenticate")
	zed.screen.shows("Check again")
	zed.screen.save("methods")

	zed.screen.click("Enter an")
	zed.screen.shows("Provider")
	zed.desktop.typeLine("openai")
	zed.screen.shows("not shown")
	zed.screen.save("login")

	zed.wire.skip()
	zed.desktop.typeLine(testkit.ModelKey)
	zed.wire.has(`^to editor`, `"result":.*"sessionId"`)
	zed.screen.click("include context")
	world.Model.Queue(says("The key works."))
	zed.send("Hello again")
	zed.wire.turnEnds()
	zed.screen.shows("key works")
	zed.screen.save("logged-in")
}

func TestLoginToChatGPT(t *testing.T) {
	world, openAI := newWorld(t), logintest.StartOpenAI(t)
	browser := filepath.Join(t.TempDir(), "browser")
	must(t, os.WriteFile(browser, []byte(`printf %s "$1" > "$0.new" && mv "$0.new" "$0.page"`), 0o600))
	must(t, world.WriteSettings(""))
	world.Env = append(world.Env, login.StandInVariable+"="+openAI.URL, "BROWSER=sh "+browser)
	zed := newEditor(t, world, project)
	zed.open()

	zed.send("Hello")
	zed.screen.shows("belay has no")
	zed.screen.click("Authenticate")
	zed.screen.shows("Check again")
	zed.screen.save("methods")

	zed.screen.click("Continue with")
	var page []byte
	must(t, testkit.Until("the browser", func() bool {
		page, _ = os.ReadFile(browser + ".page") // it may not be there yet
		return page != nil
	}))
	logintest.Open(t, logintest.Approve(t, string(page)))
	zed.screen.shows("May belay")
	zed.screen.save("consent")

	zed.wire.skip()
	zed.desktop.typeLine("y")
	zed.wire.has(`^to editor`, `"result":.*"sessionId"`)
	zed.screen.click("include context")
	openAI.Queue(logintest.Reply{Text: "The plan works."})
	zed.send("Hello again")
	zed.wire.turnEnds()
	zed.screen.shows("plan works")
	zed.screen.save("logged-in")
}

func TestSubagentAsksToEdit(t *testing.T) {
	world := newWorld(t)
	zed := newEditor(t, world, project)
	zed.open()

	world.Model.Queue(
		calls(testkit.Call{Name: "subagent", Arguments: `{"prompt": "Raise the version to 1.1", "description": "Raise the version"}`}),
		calls(readVersion),
		calls(editVersion),
		says("It is 1.1 now."),
		says("The subagent has raised the version."),
	)
	zed.send("Have a subagent raise the version")
	zed.awaitRequest(`"type":"diff"`)
	zed.screen.save("consent")

	zed.allow()
	zed.wire.turnEnds()
	zed.fileHolds("pkg/__init__.py", edited)
	zed.screen.shows("subagent has raised")
	zed.screen.save("edit")
}
