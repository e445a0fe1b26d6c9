package e2e

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/internal/testkit/logintest"
)

// A loginTerminal is `belay login` on a pseudo-terminal.
type loginTerminal struct {
	loginRig
	cmd      *exec.Cmd
	terminal *os.File
	mu       sync.Mutex
	shown    []byte
	closed   bool
}

func (r loginRig) atTerminal(args ...string) *loginTerminal {
	l := &loginTerminal{loginRig: r, cmd: exec.Command(r.world.Binary, args...)}
	l.cmd.Dir, l.cmd.Env = r.tb.TempDir(), r.world.Env
	var err error
	l.terminal, err = pty.Start(l.cmd)
	r.must(err)
	var reading sync.WaitGroup
	reading.Go(func() {
		for chunk := make([]byte, 4096); !l.isClosed(); {
			n, err := l.terminal.Read(chunk)
			l.mu.Lock()
			l.shown, l.closed = append(l.shown, chunk[:n]...), err != nil
			l.mu.Unlock()
		}
	})
	r.tb.Cleanup(func() {
		_ = l.cmd.Process.Kill() // it has mostly exited
		reading.Wait()
		_ = l.terminal.Close()
	})
	return l
}

func (l *loginTerminal) screen() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.shown)
}

func (l *loginTerminal) isClosed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

func (l *loginTerminal) echoes() bool {
	state, err := unix.IoctlGetTermios(int(l.terminal.Fd()), unix.TCGETS)
	l.must(err)
	return state.Lflag&unix.ECHO != 0
}

func (l *loginTerminal) until(what string, holds func() bool) {
	l.tb.Helper()
	if err := testkit.Until(what, holds); err != nil {
		l.tb.Fatalf("%v in:\n%s", err, l.screen())
	}
}

// answer types once the screen shows a question. For one whose answer is not shown, it waits for the echo to go off.
func (l *loginTerminal) answer(question, typed string) {
	l.tb.Helper()
	l.until(question, func() bool { return strings.Contains(l.screen(), question) && (question != "not shown" || !l.echoes()) })
	_, err := l.terminal.WriteString(typed)
	l.must(err)
}

// address returns where the browser ends.
func (l *loginTerminal) address() string {
	page, err := awaitPage(l.screen)
	l.must(err)
	return logintest.Approve(l.tb, page)
}

func (l *loginTerminal) ends(code int) {
	l.tb.Helper()
	l.until("the exit", l.isClosed)
	if err := l.cmd.Wait(); l.cmd.ProcessState.ExitCode() != code || !l.echoes() {
		l.tb.Fatalf("it ended with %v, and the echo is %t:\n%s", err, l.echoes(), l.screen())
	}
}

func (r loginRig) secrets() secrets.Store { return config.Dirs{State: r.world.Home}.Secrets() }

func TestLoginToChatGPTAtATerminal(t *testing.T) {
	r := newLoginRig(t)
	consents := func(want bool) {
		t.Helper()
		if access, err := (login.Plan{Secrets: r.secrets()}).Stored(t.Context()); err != nil || access.Background != want {
			t.Errorf("the consent is %t (%v)", access.Background, err)
		}
	}
	l := r.atTerminal("login", "chatgpt")
	l.answer("Paste", "\x03")
	l.ends(130)

	l = r.atTerminal("login", "chatgpt") // as over SSH
	l.answer("Paste", ` "`+l.address()+"\" \n")
	l.answer("[y/N]", "yes\n")
	l.ends(0)
	consents(true)

	l = r.atTerminal("acp", "--keep-working", "login", "chatgpt") // as an editor runs it
	logintest.Open(t, l.address())
	l.answer("[y/N]", "\n")
	l.ends(0)
	consents(false)

	r.world.Env = append(r.world.Env, login.PauseVariable+"=1")
	r.openAI.Behave(logintest.Behaviour{Denies: true})
	l = r.atTerminal("login", "chatgpt")
	logintest.Open(t, l.address())
	l.answer("access_denied\r\nPress Enter", "\n")
	l.ends(1)
}

func TestLoginToOpenRouterAtATerminal(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*loginTerminal)
		key  string
		code int
	}{
		"in the browser": {act: func(l *loginTerminal) { l.answer("not shown", ""); logintest.Open(l.tb, l.address()) }, key: logintest.OpenRouterKey},
		"by its address": {act: func(l *loginTerminal) { l.answer("not shown", l.address()+"\n") }, key: logintest.OpenRouterKey},
		"with a key":     {act: func(l *loginTerminal) { l.answer("not shown", " sk-or-my-own\n") }, key: "sk-or-my-own"},
		"interrupted":    {act: func(l *loginTerminal) { l.answer("not shown", "\x03") }, code: 130},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoginRig(t).atTerminal("login", "openrouter")
			c.act(l)
			l.ends(c.code)
			if key, _ := l.secrets().Get(model.KeyName("openrouter")); key != c.key || strings.Contains(l.screen(), "sk-or") {
				t.Errorf("the key is %q after:\n%s", key, l.screen())
			}
		})
	}
}
