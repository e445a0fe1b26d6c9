package chat_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A project is a folder in which a test runs the real belay.
type project struct {
	*testing.T
	*testkit.World
	dir string
}

func newProject(t *testing.T, replies ...testkit.Reply) *project {
	t.Parallel()
	p := &project{T: t, dir: t.TempDir()}
	var err error
	p.World, err = testkit.NewWorld(t.TempDir())
	p.must(err)
	t.Cleanup(func() { p.must(p.Close()) })
	p.Model.Queue(replies...)
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) put(name, text string) {
	p.must(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

func (p *project) heard(text string) {
	p.Helper()
	p.must(testkit.Until("the model to hear "+text, func() bool { return strings.Contains(p.Model.Heard(), text) }))
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.Binary, args...)
	cmd.Dir, cmd.Env = p.dir, append([]string{"TERM=xterm-256color"}, p.Env...)
	return cmd
}

// A window is a pseudo-terminal with a belay in it.
type window struct {
	*project
	cmd      *exec.Cmd
	keyboard *os.File
	closed   chan struct{}
	seen     int // how much of the text has been matched

	mu     sync.Mutex
	output strings.Builder
}

func (p *project) open(args ...string) *window {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		p.Skip(err)
	}
	fd := int(keyboard.Fd())
	p.must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	p.must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	p.must(err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	p.must(err)
	defer tty.Close()
	w := &window{project: p, cmd: p.command(args...), keyboard: keyboard, closed: make(chan struct{})}
	w.cmd.Stdin, w.cmd.Stdout, w.cmd.Stderr = tty, tty, tty
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.must(w.cmd.Start())
	go func() {
		defer close(w.closed)
		_, _ = io.Copy(w, keyboard) // it fails once belay has gone
		_ = w.cmd.Wait()
	}()
	p.Cleanup(func() {
		_ = w.cmd.Process.Kill()
		<-w.closed
		keyboard.Close()
	})
	return w
}

// chat opens a window, and returns its session's ID once it takes keys.
func (p *project) chat(args ...string) (*window, string) {
	w := p.open(append([]string{"chat"}, args...)...)
	return w, w.shows(`session (\S+) ·`)[1]
}

func (w *window) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.output.Write(data)
}

func (w *window) raw() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.output.String()
}

func (w *window) types(keys string) {
	_, err := w.keyboard.WriteString(keys)
	w.must(err)
}

// shows waits for a pattern after the last that it has found.
func (w *window) shows(pattern string) (match []string) {
	w.Helper()
	re := regexp.MustCompile(pattern)
	var text string
	if err := testkit.Until(pattern, func() bool {
		text = ansi.Strip(w.raw())
		text = text[min(w.seen, len(text)):]
		match = re.FindStringSubmatch(text)
		return match != nil
	}); err != nil {
		w.Fatalf("%v, in:\n%s", err, ansi.Strip(w.raw()))
	}
	w.seen += re.FindStringIndex(text)[1]
	return match
}

func (w *window) exits(code int) {
	w.Helper()
	w.must(testkit.Until("belay to exit", func() bool {
		select {
		case <-w.closed:
			return true
		default:
			return false
		}
	}))
	if got := w.cmd.ProcessState.ExitCode(); got != code {
		w.Fatalf("exit code %d, want %d:\n%s", got, code, ansi.Strip(w.raw()))
	}
}

const (
	ctrlC, ctrlD = "\x03", "\x04"
	esc, up      = "\x1b", "\x1b[A"
	gated        = `{"command":"until [ -e gate ]; do sleep 0.02; done"}`
)

func says(text string) testkit.Reply { return testkit.Reply{Text: text} }

func calls(name, arguments string) testkit.Reply {
	return testkit.Reply{Calls: []testkit.Call{{Name: name, Arguments: arguments}}}
}

func TestLinesPastesAndHistory(t *testing.T) {
	p := newProject(t, says("first \x1b]0;title\a\x1b[2Janswer\n"), says("second answer\n"))
	w, id := p.chat()
	w.types("one\ntwo\\\r\x1b[200~three\r\tfour\x1b[201~\r")
	w.shows(`(?s)> one.*two.*three.*four.*first answer`)
	w.types(up + " again\r")
	w.shows(`second answer`)
	p.heard("four again")
	w.types(ctrlD)
	w.shows("To come back: belay chat " + id)
	w.exits(0)
	for _, escape := range []string{"\x1b]0;title", "\x1b[2Janswer", ansi.SetModeAltScreenSaveCursor} {
		if strings.Contains(w.raw(), escape) {
			t.Errorf("the terminal got %q", escape)
		}
	}
	if out, err := p.command("sessions", "export", id).Output(); !strings.Contains(string(out), "one\ntwo\nthree\n\tfour\n") {
		t.Errorf("got %s, %v", out, err)
	}
	p.must(p.AwaitNoProcess())
}

func TestHelpAndOptionsLeaveNoSession(t *testing.T) {
	p := newProject(t)
	w, id := p.chat("--model", "local/other")
	w.types("/mode nonsense\r")
	w.shows(`the modes are`)
	w.types("/he\t\r/model\r")
	w.shows(`(?s)Ctrl-D +leave.*/compact.*\* local/other`)
	w.types(ctrlD)
	w.exits(0)
	if out, err := p.command("sessions").Output(); err != nil || strings.Contains(string(out), id) {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestStatusAndAUsersOwnHelp(t *testing.T) {
	p := newProject(t, says("helped\n"))
	p.must(os.MkdirAll(filepath.Join(p.dir, ".belay", "commands"), 0o700))
	p.put(".belay/commands/help.md", "My own help.")
	w, _ := p.chat()
	w.types("/status\r")
	w.shows(`(?s)Model: local/.*Now: idle`)
	w.types("/help\r")
	p.heard("My own help.")
}

func TestConsent(t *testing.T) {
	edit := calls("edit", `{"path":"big.txt","old_string":"needle","new_string":"thread"}`)
	p := newProject(t, calls("read", `{"path":"big.txt"}`), edit, edit, says("edited\n"))
	p.put("big.txt", strings.Repeat("some hay\n", 9000)+"needle\n")
	w, _ := p.chat()
	w.types("go\ry") // the y is typed ahead
	w.shows(`(?s)9001 - needle.*9001 \+ thread.*Allow\?`)
	w.types("\r")
	w.shows(`type an answer`)
	w.types("no, think again\r")
	p.heard("They say: no, think again")
	w.shows(`(?s)9001 - needle.*Allow\?`)
	w.types("a\r")
	w.shows(`edited`)
	p.Model.Queue(calls("edit", `{"path":"big.txt","old_string":"thread","new_string":"yarn"}`), says("unasked\n"))
	w.types("et more\r")
	w.shows(`(?s)> yet more.*9001 \+ yarn.*unasked`)
}

func TestAQuestionWaitsForTheNextChat(t *testing.T) {
	p := newProject(t, calls("ask_user", `{"question":"Which one?","choices":["red","blue"]}`), says("noted\n"))
	w, id := p.chat()
	w.types("go\r")
	w.shows(`/decline`)
	w.types(ctrlD)
	w.shows(`waits for your answer`)
	w.exits(0)
	w, _ = p.chat(id)
	w.shows(`(?s)Which one\?.*/decline`)
	w.types("\r")
	w.shows(`is required`)
	w.types("blue\r")
	w.shows(`noted`)
	p.heard("blue\"}")
}

func TestWorkGoesOnAfterLeaving(t *testing.T) {
	p := newProject(t, calls("shell", gated))
	p.Model.Improvise(func(string) testkit.Reply { return says("all done\n") })
	w, id := p.chat("--mode", "full")
	w.types("go\r")
	w.shows(`• .*until`)
	w.types("and steer\r" + ctrlD)
	w.shows(`The work goes on`)
	w.exits(0)
	p.put("gate", "")
	p.heard("and steer")
	p.must(p.AwaitNoProcess())
	w, _ = p.chat(id)
	w.shows(`(?s)> go.*> and steer.*all done`)
}

func TestCancel(t *testing.T) {
	p := newProject(t)
	w, _ := p.chat()
	for _, key := range []string{esc, ctrlC} {
		p.Model.Queue(testkit.Reply{Text: "thinking\n", Hang: true})
		w.types("go\r")
		w.shows(`thinking`)
		w.types(key)
		w.shows(`The turn was cancelled`)
	}
}

func TestTwoChatsShareASessionUntilItsHostDies(t *testing.T) {
	p := newProject(t, says("hello\n"), calls("shell", `{"command":"touch made"}`), says("for both\n"))
	first, id := p.chat()
	first.types("hi\r")
	first.shows(`hello`)
	second, _ := p.chat(id)
	second.shows(`hello`)
	second.types("from the second\r")
	first.shows(`from the second`)
	first.shows(`waiting for your answer`)
	first.types("half a thought")
	first.shows(`thought`)
	p.open("sessions", "answer", id, "yes").exits(0)
	first.shows(`no longer asked`)
	first.shows(`for both`)
	p.Model.Queue(says("heard\n"))
	first.types("\r")
	second.shows(`> half a thought`)
	second.shows(`heard`)
	p.must(p.HostOf(id).Kill())
	for _, w := range []*window{first, second} {
		w.shows(`has ended; to go on here: belay chat ` + id)
		w.exits(1)
	}
}

func TestRunTakesARefusalInWords(t *testing.T) {
	p := newProject(t, calls("shell", `{"command":"touch made"}`), says("as you wish"))
	w := p.open("run", "go")
	w.shows(`Allow\?.*: `)
	w.types("use make\r")
	w.exits(3) // its only call was refused
	p.heard("They say: use make")
}
