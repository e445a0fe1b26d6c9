//go:build realmodel

// Package realmodel has belay talk to a small real model on llama.cpp's server.
// Run it with `make real-model`. Nothing here depends on what the model says.
package realmodel

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestRealModel(t *testing.T) {
	server := serve(t)
	for _, test := range []struct {
		name, model string
		run         func(*window)
	}{
		{"answer", "{}", answer},
		{"cancel", "{}", cancel},
		{"task", "{}", task},
		{"overflow", "{contextWindow: 100000}", overflow},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(open(t, server, test.model)) })
	}
}

func answer(w *window) {
	w.turn("What is the capital of France?")
	w.shows(`^agent: \w+`)
	w.shows(fmt.Sprintf(`^meter: \d+ of %d`, contextSize)) // which belay had to discover
}

func cancel(w *window) {
	w.server.steer(`{"ignore_eos": true, "max_tokens": 2000}`)
	turn := w.editor.Prompt(w.session, "Tell a long story.")
	w.shows(`^agent: \S+ \S+`) // so it streams
	must(w.t, w.editor.Cancel(w.session))
	if reason, err := turn.Wait(); reason != "cancelled" {
		w.t.Fatalf("the turn ended with %q, %v", reason, err)
	}
	w.turn("Say hello.")
}

func task(w *window) {
	w.server.steer(`{"tool_choice": "required", "parallel_tool_calls": false, "max_tokens": 60,
		"tools": [{"type": "function", "function": {"name": "jobs__build", "parameters": {"type": "object", "properties": {}, "additionalProperties": false}}}]}`)
	// The server's grammar lets words come first, and this model would never get to the call.
	turn := w.editor.Prompt(w.session, "Repeat this exactly:\n<tool_call>\n"+`{"name": "jobs__build", "arguments": {}}`+"\n</tool_call>")
	w.shows(`^tool in_progress: .*3 of 4 \(75%\)`)
	must(w.t, os.WriteFile(filepath.Join(w.session.Dir, "gate"), nil, 0o600))
	w.ends(turn)
	w.shows(`^tool completed: .*artifact-7(?s:.*)^agent: `)
}

// The settings declare a window that the server does not have.
func overflow(w *window) {
	w.turn("Here are some numbers: " + strings.Repeat("1 2 3 4 5 ", 55))
	w.turn("And here are some words: " + strings.Repeat("one two three four ", 130))
	if w.server.overflows.Load() == 0 {
		w.t.Error("the server never reported an overflow")
	}
	w.shows(`(?i)compact`)
	if strings.Contains(w.editor.Screen(w.session), "Nothing was compacted") {
		w.t.Error("the summary was not used")
	}
}

func (w *window) turn(text string) {
	w.t.Helper()
	w.ends(w.editor.Prompt(w.session, text))
}

func (w *window) ends(turn testkit.Turn) {
	w.t.Helper()
	if reason, err := turn.Wait(); reason != "end_turn" && reason != "max_tokens" {
		w.t.Fatalf("the turn ended with %q, %v", reason, err)
	}
}

func (w *window) shows(pattern string) {
	w.t.Helper()
	want := regexp.MustCompile("(?m)" + pattern)
	must(w.t, testkit.Until(pattern, func() bool { return want.MatchString(w.editor.Screen(w.session) + w.editor.Meter(w.session)) }))
}

const settings = `model: llamacpp/smol
providers: {llamacpp: {baseUrl: %q, models: {smol: %s}}}
jobs:
  build:
    command: [sh, -c, 'echo 3 of 4; for i in $(seq 3000); do test -e gate && break; sleep 0.1; done; echo artifact-7']
    async: true
    progress: '(\d+) of (\d+)'
`

// A window is an editor with one session.
type window struct {
	t       *testing.T
	server  *server
	editor  *testkit.Editor
	session testkit.Session
}

func open(t *testing.T, s *server, model string) *window {
	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	w, dir := &window{t: t, server: s}, t.TempDir()
	t.Cleanup(func() { must(t, world.Close()) })
	must(t, world.WriteSettings(fmt.Sprintf(settings, s.url, model)))
	w.editor, err = world.Launch(dir)
	must(t, err)
	must(t, w.editor.Initialize())
	w.session, err = w.editor.New(dir)
	must(t, err)
	t.Cleanup(func() {
		for line := range strings.Lines(w.editor.Screen(w.session) + w.editor.Meter(w.session)) {
			t.Logf("%.200s", line)
		}
	})
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
