package terminal

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/session"
)

// A user sits at a pseudo-terminal, and acts when a prompt appears.
type user struct {
	*testing.T
	asker    *Asker
	keyboard *os.File
	seen     strings.Builder
	atPrompt func()
}

func newUser(t *testing.T) *user {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { keyboard.Close() })
	u := &user{T: t, keyboard: keyboard}
	u.must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	u.must(err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	u.must(err)
	t.Cleanup(func() { tty.Close() })
	u.asker = NewAsker(NewScreen(io.Discard, u), tty)
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) Write(text []byte) (int, error) {
	if strings.HasSuffix(string(text), ": ") {
		u.atPrompt()
	}
	return u.seen.Write(text)
}

func (u *user) types(keys string) {
	_, err := u.keyboard.WriteString(keys)
	u.must(err)
}

func (u *user) decides(r session.PermissionRequest, keys string, want session.Decision) {
	u.Helper()
	u.atPrompt = func() { u.types(keys) }
	if got, err := u.asker.Permit(u.Context(), r); got != want || err != nil {
		u.Errorf("after %q: got %v, %v; want %v", keys, got, err, want)
	}
}

func TestCtrlDRefusesJustOneCall(t *testing.T) {
	u := newUser(t)
	u.decides(session.PermissionRequest{}, "\x04", session.Reject)
	u.decides(session.PermissionRequest{}, "y\n", session.AllowOnce)
}

func TestWhatWasTypedEarlierAnswersNothing(t *testing.T) {
	u := newUser(t)
	u.types("y\n")
	u.decides(session.PermissionRequest{}, "n\n", session.Reject)
	u.decides(session.PermissionRequest{}, "y\ny\ny", session.AllowOnce)
	u.decides(session.PermissionRequest{}, "\ny\n", session.Reject)
	u.atPrompt = func() { u.types("n\n") }
	if got, err := u.asker.Ask(t.Context(), session.Question{}); got.Verdict != session.Declined || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestALateAnswerIsDropped(t *testing.T) {
	u := newUser(t)
	withdrawn := func() {
		ctx, withdraw := context.WithCancel(t.Context())
		u.atPrompt = withdraw
		if _, err := u.asker.Permit(ctx, session.PermissionRequest{}); err == nil {
			t.Error("a withdrawn request was answered")
		}
	}
	withdrawn()
	u.types("y\n")
	u.asker.line <- <-u.asker.line // the read that was left has taken it
	u.decides(session.PermissionRequest{}, "n\n", session.Reject)
	withdrawn()
	u.decides(session.PermissionRequest{}, "y\n", session.AllowOnce)
}

func TestAPromptHidesNothing(t *testing.T) {
	const text = "\x1b]hidden\a"
	u := newUser(t)
	call := session.ToolCall{Input: text, Display: session.Display{Title: text}}
	u.decides(session.PermissionRequest{Call: call, Grants: []string{"tool:" + text}}, "a\n", session.AllowAlways)
	// In the title, the input, the consent and the grant.
	if seen := u.seen.String(); strings.Count(seen, `\x1b]hidden\a`) != 4 {
		t.Errorf("got %q", seen)
	}
}
