package acpserver_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/testkit"
)

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "one") }

var anyCall = rapid.Custom(func(t *rapid.T) testkit.Call {
	return testkit.Call{Name: oneOf(t, "jobs__echo", "jobs__look", "read", "unknown"), Arguments: oneOf(t, `{"n":1}`, `{"n":`, "[]")}
})

// A live turn's error travels in the reply to its prompt.
var turnError = regexp.MustCompile(`agent: \*\*belay error:\*\*.*refused on purpose.*\n`)

func TestReplayEndsAsTheLiveSessionDid(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		dir := outer.TempDir()
		w, err := testkit.NewWorld(dir)
		must(t, err)
		defer func() { must(t, w.Close()) }()
		server, err := w.Serve(testkit.ServerOptions{Name: "jobs", HTTP: true, Poll: 20 * time.Millisecond, Dialect: oneOf(t, testkit.Core, testkit.Extension)})
		must(t, err)
		w.V2 = oneOf(t, false, true)
		editor, err := w.Launch(dir)
		must(t, err)
		must(t, editor.Initialize())
		s, err := editor.New(dir, server)
		must(t, err)
		for i := range rapid.IntRange(2, 6).Draw(t, "turns") {
			playTurn(t, w.Model, server, editor, s, fmt.Sprintf("turn %d.", i))
		}
		live := editor.Screen(s)
		if oneOf(t, true, false) {
			must(t, editor.Close(s))
		}
		must(t, editor.Load(s))
		if replay := turnError.ReplaceAllString(editor.Screen(s), ""); replay != live {
			t.Fatalf("live:\n%s\nreplayed:\n%s", live, replay)
		}
	})
}

// playTurn runs one turn of any kind. A new kind adds its case here.
func playTurn(t *rapid.T, model *testkit.Model, server *testkit.Server, editor *testkit.Editor, s testkit.Session, name string) {
	reply := testkit.Reply{Thought: oneOf(t, "", "let me see"), Text: "on " + name}
	last := testkit.Reply{Text: "that is all"}
	prompt, meanwhile, fails := name, func() {}, false
	editor.User.Choose(testkit.AllowOnce)
	switch oneOf(t, "calls", "task", "cancel", "command", "error", "text") {
	case "text":
		model.Queue(reply)
	case "calls":
		editor.User.Choose(oneOf(t, testkit.AllowOnce, testkit.Reject))
		reply.Calls = rapid.SliceOfN(anyCall, 1, 3).Draw(t, "calls")
		model.Queue(reply, last)
	case "task":
		reply.Calls = []testkit.Call{{Name: "jobs__build", Arguments: "{}"}}
		model.Queue(reply, last)
		meanwhile = func() {
			job, err := server.NextJob()
			must(t, err)
			job.Report("linking")
			oneOf(t, job.Finish, job.Fail)("the end")
		}
	case "cancel":
		reply.Hang = true
		model.Queue(reply)
		meanwhile = func() {
			must(t, testkit.Until("the reply", func() bool { return strings.Contains(editor.Screen(s), reply.Text) }))
			must(t, editor.Cancel(s))
		}
	case "command":
		prompt = oneOf(t, "/tasks", "/tool jobs__echo {}", "/tool")
	case "error":
		fails = true
		model.Queue(testkit.Reply{Status: 400, Text: "refused on purpose"})
	}
	turn := editor.Prompt(s, prompt)
	meanwhile()
	if _, err := turn.Wait(); (err != nil) != fails {
		t.Fatalf("%s ends with the error %v", name, err)
	}
}
