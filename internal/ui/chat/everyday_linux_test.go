package chat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const shiftTab, ctrlO = "\x1b[Z", "\x0f"

func (p *project) neverHeard(text string) {
	p.Helper()
	if heard := p.Model.Heard(); strings.Contains(heard, text) {
		p.Errorf("the model has heard %q in:\n%s", text, heard)
	}
}

func (p *project) settings(text string) {
	p.must(os.MkdirAll(filepath.Join(p.dir, ".belay"), 0o700))
	p.put(".belay/config.yaml", text)
}

func TestAPromptContinueAndThePicker(t *testing.T) {
	p := newProject(t, says("one\n"), says("two\n"), says("three\n"), says("four\n"), says("five\n"))
	w, pelican := p.chat("the pelican")
	w.shows(`(?s)> the pelican.*one`)
	w.types("/exit\r")
	w.exits(0)
	w, walrus := p.chat("the", "walrus")
	w.shows(`two`)
	w.types(ctrlD)
	w.exits(0)

	w, id := p.chat("-c", "again")
	w.shows(`(?s)> the walrus.*> again.*three`)
	if id != walrus {
		t.Errorf("-c has opened %s, want %s", id, walrus)
	}
	w.types(ctrlD)
	w.exits(0)

	w, unused := p.chat("-r")
	w.shows(`(?s)the walrus.*the pelican`)
	w.types("PELI\rmore\r")
	w.shows(`(?s)session ` + pelican + `.*> the pelican.*> more.*four`)
	w.types("/resume\r\r")
	w.shows(`(?s)belay chat ` + pelican + `.*> the walrus`)
	w.types(ctrlD)
	w.shows(`belay chat ` + walrus)
	w.exits(0)
	if p.command("sessions", "show", unused).Run() == nil {
		t.Error("the picker has left a session behind")
	}

	w, _ = p.chat(pelican[:8], "last")
	w.shows(`(?s)> the pelican.*> last.*five`)
	w = p.open("chat", strings.Repeat("a2", 10))
	w.shows(`no such session`)
}

func TestAPromptIsTheGoal(t *testing.T) {
	p := newProject(t, calls("shell", `{"command":"touch made"}`), says("made it\n"))
	w, id := p.chat("--mode", "full", "--until", "test -e made", "make it")
	w.shows(`(?s)made it.*✓ test -e made`)
	if out, err := p.command("sessions", "wait", id).Output(); err != nil || !strings.Contains(string(out), "make it") {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestClearAndFork(t *testing.T) {
	p := newProject(t, says("one\n"), says("two\n"), says("three\n"))
	w, first := p.chat("the pelican")
	w.shows(`one`)
	w.types("/mode edit\r/fork\rthe walrus\r")
	fork := w.shows(`(?s)belay chat ` + first + `.*session (\S+) ·.*two`)[1]
	p.heard("the pelican")
	w.types("/rename second try\r")
	w.shows(`is now “second try”`)
	w.types("/clear\rthe heron\r/status\r")
	w.shows(`(?s)belay chat ` + fork + `.*Mode: edit`)
	p.heard("the heron")
	p.neverHeard("the pelican")
	if out, err := p.command("sessions", "export", first).Output(); err != nil || strings.Contains(string(out), "walrus") {
		t.Errorf("the original has %s, %v", out, err)
	}
}

func TestAWorktreeHoldsThroughClear(t *testing.T) {
	p := newProject(t, says("read\n"))
	p.put("notes.txt", "the user's")
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first")
	git.Dir, git.Env = p.dir, p.Env
	p.must(git.Run())
	w, _ := p.chat("--worktree")
	w.types("!echo in-the-tree > notes.txt\r")
	w.shows(`✓ echo`)
	w.types("see @notes.txt\r")
	p.heard("in-the-tree  </mention>")
	w.types("/fork\r")
	w.shows(`a fork cannot share`)
	w.types("/clear\r!touch made\r")
	w.shows(`✓ touch made`)
	if _, err := os.Stat(filepath.Join(p.dir, "made")); err == nil {
		t.Error("the new session works in the user's files")
	}
}

func TestMentions(t *testing.T) {
	p := newProject(t, says("one\n"), says("two\n"))
	p.settings("permissions:\n  deny: ['read:*.pem']\n")
	p.put(".gitignore", "my.log\n")
	p.put("my.log", "ignored")
	p.put("my notes #1.txt", "the pelican")
	p.put("key.pem", "denied-text")
	p.must(os.MkdirAll(filepath.Join(p.dir, ".belay", "commands"), 0o700))
	p.put(".belay/commands/look.md", "Look at $1 for $2.")
	w, _ := p.chat()
	w.types("read @my\tand @key.pem, said me@my.log to @nobody\r")
	w.shows(`one`)
	p.heard(`read @"my notes #1.txt" and @key.pem, said me@my.log to @nobody`)
	p.heard("my notes #1.txt\"> the pelican")
	p.heard(`key.pem"/>`)
	p.neverHeard("denied-text")
	p.neverHeard("ignored")
	w.types("/look @my\traces\r")
	p.heard("my notes #1.txt for races.")
}

func TestAnArgumentRunsNothingAndAMentionPassesNoHook(t *testing.T) {
	p := newProject(t, says("one\n"))
	p.settings("hooks:\n  beforeTool: [{match: read, command: ['false']}]\n")
	p.put("a.txt", "guarded-text")
	p.must(p.command("run", "--trust", "/mcp").Run())
	w, _ := p.chat("!touch made @a.txt")
	w.shows(`one`)
	p.heard("!touch made")
	p.neverHeard("guarded-text")
}

func TestTheUsersOwnCommand(t *testing.T) {
	p := newProject(t, says("noted\n"))
	p.put(".env", "API_TOKEN=hush-hush-hush-hush\n")
	w, _ := p.chat("--mode", "plan")
	w.types("!echo hush-hush-hush-hush > made; printf '  a  b\\n'; cat .env\r")
	w.shows(`(?s)> !echo .*\n  a  b\s+API_TOKEN=\[redacted`)
	if made, _ := os.ReadFile(filepath.Join(p.dir, "made")); string(made) != "hush-hush-hush-hush\n" {
		t.Errorf("the command wrote %q", made)
	}
	p.neverHeard("echo")
	w.types("so?\r")
	w.shows(`noted`)
	p.heard("a  b API_TOKEN=[redacted")
	p.heard("made; printf")
	p.neverHeard("hush-hush")
}

func TestAKeyShowsTheWholeOutput(t *testing.T) {
	p := newProject(t, calls("shell", `{"command":"seq -f '   small %g' 9"}`), calls("shell", `{"command":"seq -f 'line %0200g' 600"}`), says("over\n"))
	w, _ := p.chat("--mode", "full", "go")
	w.shows(`(?s)earlier lines.*\n     small 6.*over`)
	w.types(ctrlO + ctrlO)
	w.shows(`(?s)0300\s.*\n   small 1\s`)
}

func TestTheModeKeyNeverReachesFull(t *testing.T) {
	p := newProject(t)
	w, _ := p.chat("--mode", "full")
	w.types(strings.Repeat(shiftTab, 5))
	w.shows(`(?s)Now: ask mode.*Now: edit mode.*Now: auto mode.*Now: plan mode.*Now: ask mode`)
}

func TestAnUnknownCommandCostsNoRequest(t *testing.T) {
	p := newProject(t)
	w, _ := p.chat()
	w.types("/exti\r")
	w.shows(`Did\s+you\s+mean\s+/exit\?`)
	w.types("/udno 2\r")
	w.shows(`Did\s+you\s+mean\s+/undo\?`)
	p.Model.Queue(says("heard\n"))
	w.types(up + "\x01about \r")
	w.shows(`heard`)
	p.heard("about /udno 2")
	p.neverHeard("exti")
}

func TestCommandsLeaveARequestOpen(t *testing.T) {
	p := newProject(t, calls("shell", `{"command":"touch made"}`), says("over\n"))
	w, _ := p.chat("go")
	w.shows(`Allow\?`)
	for _, step := range [][2]string{
		{"/mode edit\r", `Now: edit mode`}, {"/status\r", `Mode: edit`}, {"/nosuch\r", `no such command`}, {"!echo $((6*7))\r", `42`}, {shiftTab, `Now: auto mode`},
	} {
		w.types(step[0])
		w.shows(step[1])
	}
	w.types("/tmp is full\r")
	p.heard("They say: /tmp is full")
	p.neverHeard("/nosuch")
}

func TestWordsAtAnyRequestReachTheModel(t *testing.T) {
	p := newProject(t, calls("ask_user", `{"question":"Which one?","choices":["red","blue"]}`), calls("propose_plan", `{"plan":"# The **plan**"}`), says("over\n"))
	p.put(".mcp.json", `{"mcpServers": {"other": {"command": "false"}}}`)
	w, _ := p.chat("--mode", "plan", "go")
	w.shows(`(?s)Trust .*Allow\?`)
	w.types("not that file\r")
	p.heard("They say: not that file")
	w.shows(`/decline`)
	w.types("green\r")
	w.shows(`(?s)The plan.*Allow\?`)
	p.heard("green")
	w.types("add tests first\r")
	p.heard("They say: add tests first")
	w.shows(`over`)
	if out, err := p.command("sessions", "search", "tests", "first").Output(); err != nil || !strings.Contains(string(out), "add tests first") {
		t.Errorf("a search for those words gives %s, %v", out, err)
	}
}
