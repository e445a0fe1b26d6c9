//go:build zed && linux

package zed

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// zedSettings takes belay's command, its home and its trace file.
const zedSettings = `{
  "agent_servers": {"belay": {
    "type": "custom", "command": %q, "env": {"BELAY_HOME": %q},
    "args": ["acp", "--keep-working", "--log-level", "trace", "--log-file", %q]
  }},
  "telemetry": {"diagnostics": false, "metrics": false},
  "auto_update": false,
  "auto_install_extensions": {"html": false},
  "edit_predictions": {"provider": "none"},
  "enable_language_server": false,
  "cursor_blink": false,
  "bottom_dock_layout": "full",
  "theme": "One Dark",
  "session": {"trust_all_worktrees": true},
  "agent": {"default_width": 620}
}`

const zedKeys = `[{"bindings": {
  "f6": ["agent::NewExternalAgentThread", {"agent": {"custom": {"name": "belay"}}}],
  "f7": "agent::OpenHistory",
  "ctrl-alt-9": "agent::AllowOnce"
}}]`

// An editor is Zed with belay as its agent, and what a user does there.
type editor struct {
	t       *testing.T
	project string
	desktop *desktop
	screen  *screen
	wire    *wire
	exited  <-chan struct{}
}

// newEditor sets Zed up in a scratch home. The world's settings must be final
// before [editor.open].
func newEditor(t *testing.T, world *testkit.World, files map[string]string) *editor {
	// Zed shows the folder of each command, so it is short.
	home, err := os.MkdirTemp("", "me")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	e := &editor{t: t, project: filepath.Join(home, "shop"), wire: &wire{t: t, trace: artifact(t, "trace.jsonl")}}
	for name, text := range files {
		write(t, filepath.Join(e.project, name), text)
	}
	write(t, filepath.Join(home, ".config/zed/settings.json"), fmt.Sprintf(zedSettings, world.Binary, world.Home, e.wire.trace))
	write(t, filepath.Join(home, ".config/zed/keymap.json"), zedKeys)

	// Only the agent's entry names BELAY_HOME, so a log-in must carry it to Zed's terminal.
	env := slices.DeleteFunc(slices.Clone(world.Env), func(v string) bool { return strings.HasPrefix(v, "BELAY_HOME=") })
	env = append(env, "HOME="+home, "SHELL=/bin/sh", "ZED_ALLOW_ROOT=true", "ZED_ALLOW_EMULATED_GPU=1", "VK_ICD_FILENAMES="+softwareVulkan())
	e.desktop = newDesktop(t, env)
	e.screen = newScreen(t, e.desktop)
	return e
}

func write(t *testing.T, path, text string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// open starts Zed on the project, with a new thread.
func (e *editor) open() {
	e.t.Helper()
	e.wire.skip()
	e.exited = e.desktop.start(*zedProgram, e.project)
	e.t.Cleanup(func() {
		if e.t.Failed() && !e.hasExited() {
			e.screen.save("failure")
		}
	})
	e.desktop.await("Zed's window", "xdotool", "search", "--onlyvisible", "--name", "shop")
	e.screen.shows("check")
	// Zed ignores the key until its agent panel has loaded, and nothing says when
	// that is. A reading of the screen between two tries gives it time to act.
	must(e.t, testkit.Until("Zed to start belay", func() bool {
		e.desktop.press("F6")
		e.screen.read()
		return len(e.wire.matching(`"method":"initialize"`, `"name":"zed"`)) > 0
	}))
	e.wire.has(`^to editor`, `"result":.*"sessionId"`)
	e.screen.shows("include context")
}

// send types a message and waits until belay has it. Later checks of the wire start there.
func (e *editor) send(text string) {
	e.t.Helper()
	e.wire.skip()
	e.desktop.typeLine(text + " ") // the space closes the menu of slash commands
	e.wire.has(`^from editor`, `"method":"session/prompt"`, regexp.QuoteMeta(text))
}

// sendNow sends a message while a turn is open. Zed cancels that turn first.
func (e *editor) sendNow(text string) {
	e.t.Helper()
	e.wire.skip()
	e.desktop.typeLine(text)
	e.screen.shows("Queued")
	e.screen.save("queued")
	e.desktop.press("Return")
	e.wire.has(`^from editor`, `"method":"session/prompt"`, regexp.QuoteMeta(text))
}

// stop does what the stop button does. Later checks of the wire start there.
func (e *editor) stop() {
	e.t.Helper()
	e.wire.skip()
	e.desktop.press("Escape")
	e.wire.has(`^to editor`, `"stopReason":"cancelled"`)
}

// awaitRequest waits until Zed offers the buttons of a request for permission.
func (e *editor) awaitRequest(patterns ...string) {
	e.t.Helper()
	e.wire.has(append(patterns, `"method":"session/request_permission"`)...)
	e.screen.shows("Allow")
}

// allow answers that request. Later checks of the wire start there.
func (e *editor) allow() {
	e.t.Helper()
	e.wire.skip()
	e.desktop.press("ctrl+alt+9")
	e.wire.has(`^from editor`, `"outcome":"selected"`)
}

// quit ends Zed, which kills belay.
func (e *editor) quit() {
	e.t.Helper()
	e.desktop.press("ctrl+q")
	must(e.t, testkit.Until("Zed to exit", e.hasExited))
}

func (e *editor) hasExited() bool {
	select {
	case <-e.exited:
		return true
	default:
		return false
	}
}

// newThread leaves the open thread, upon which Zed kills that one's belay.
func (e *editor) newThread() {
	e.t.Helper()
	e.wire.skip()
	e.desktop.press("F6")
	e.wire.has(`^to editor`, `"result":.*"sessionId"`)
}

// openThreadAgain leaves the open thread, and comes back to it.
func (e *editor) openThreadAgain(title string) {
	e.t.Helper()
	e.newThread()
	e.openThread(title)
}

// openThread picks a thread from the history.
func (e *editor) openThread(title string) {
	e.t.Helper()
	e.wire.skip()
	e.desktop.press("F7")
	e.screen.shows("History") // an empty thread lists recent ones too, in another place
	e.screen.click(title)
	e.wire.has(`^from editor`, `"method":"session/load"`)
}

func (e *editor) fileHolds(name, want string) {
	e.t.Helper()
	got, err := os.ReadFile(filepath.Join(e.project, name))
	must(e.t, err)
	if string(got) != want {
		e.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (e *editor) fileIsMissing(name string) {
	e.t.Helper()
	if _, err := os.Stat(filepath.Join(e.project, name)); err == nil {
		e.t.Errorf("%s exists", name)
	}
}

// openGate ends each command that waits for the file "gate".
func (e *editor) openGate() { write(e.t, filepath.Join(e.project, "gate"), "") }
