package gateway

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
)

const testToken = "made-up-token-0123456789"

// A rig is a gateway whose hosts are sockets that the test holds.
type rig struct {
	t     *testing.T
	url   string
	hosts *net.UnixListener
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	t.Chdir(t.TempDir()) // a socket's path must be short
	address := &net.UnixAddr{Name: "socket"}
	hosts, err := net.ListenUnix("unix", address)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	served := make(chan error)
	go func() {
		served <- New(testToken, func() (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) }).Serve(t.Context(), listener)
	}()
	t.Cleanup(func() {
		_ = hosts.Close()
		check(t, <-served)
	})
	return &rig{t, "ws://" + listener.Addr().String() + Path, hosts}
}

func (r *rig) dial(opts websocket.DialOptions) (*websocket.Conn, int) {
	ws, response, err := websocket.Dial(r.t.Context(), r.url, &opts) //nolint:bodyclose // Dial has closed it
	if response == nil {
		r.t.Fatal(err)
	}
	if err == nil {
		r.t.Cleanup(func() { _ = ws.CloseNow() })
	}
	return ws, response.StatusCode
}

func bearer(token string) websocket.DialOptions {
	return websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}
}

func (r *rig) connect() (*websocket.Conn, *net.UnixConn) {
	ws, status := r.dial(bearer(testToken))
	if ws == nil {
		r.t.Fatal("status", status)
	}
	host, err := r.hosts.AcceptUnix()
	check(r.t, err)
	r.t.Cleanup(func() { _ = host.Close() })
	return ws, host
}

func TestOnlyTheTokenOpens(t *testing.T) {
	r := newRig(t)
	for name, opts := range map[string]websocket.DialOptions{
		"none":           {},
		"a wrong one":    bearer(testToken + "x"),
		"an empty one":   {Subprotocols: []string{subprotocol, "bearer."}},
		"a second guess": {Subprotocols: []string{"bearer.wrong", "bearer." + testToken}},
	} {
		if _, status := r.dial(opts); status != http.StatusUnauthorized {
			t.Errorf("%s: status %d", name, status)
		}
	}
	ws, status := r.dial(websocket.DialOptions{Subprotocols: []string{subprotocol, "bearer." + testToken}, HTTPHeader: http.Header{"Origin": {"https://ui.example"}}})
	if ws == nil || ws.Subprotocol() != subprotocol {
		t.Errorf("a browser gets status %d, or another subprotocol", status)
	}
}

// attemptsAt returns a function that shows g a token, and gives the status of its answer.
func attemptsAt(g *guard) func(token string) int {
	return func(token string) int {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, Path, nil)
		r.Header = bearer(token).HTTPHeader
		g.admit(w, r)
		return w.Code
	}
}

func TestGuessingIsSlowAndDoesNotShutTheUserOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try := attemptsAt(newGuard(testToken))
		began, last := time.Now(), 0
		for range freeFailures + 21 {
			last = try("wrong")
		}
		if took := time.Since(began); last != http.StatusTooManyRequests || took < 20*slowCheckEvery {
			t.Errorf("the guesses took %v, and the last got %d", took, last)
		}
		if status := try(testToken); status != http.StatusOK {
			t.Errorf("the user gets %d", status)
		}
	})
}

func TestFramesAreLines(t *testing.T) {
	ws, host := newRig(t).connect()
	lines := bufio.NewReader(host)
	for _, c := range []struct{ sent, want string }{
		{
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"clientCapabilities":{"fs":{"readTextFile":true},"terminal":true}}}`,
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"clientCapabilities":{"terminal":true}}}`,
		},
		{"{\n\"fs\": 1\n}", `{ "fs": 1 }`},
	} {
		check(t, ws.Write(t.Context(), websocket.MessageText, []byte(c.sent)))
		if got, err := lines.ReadString('\n'); got != c.want+"\n" {
			t.Errorf("the host got %q, %v; want %q", got, err, c.want)
		}
	}
	_, err := io.WriteString(host, "\"one\"\n\"tw\xffo\"\n")
	check(t, err)
	check(t, host.Close())
	for _, want := range []string{`"one"`, "\"tw\uFFFDo\""} {
		if _, got, err := ws.Read(t.Context()); string(got) != want {
			t.Errorf("the client got %q, %v; want %q", got, err, want)
		}
	}
	if _, _, err := ws.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusInternalError {
		t.Errorf("once the host has ended, the client gets %v", err)
	}
}

func TestADroppedLinkDeliversItsLastMessage(t *testing.T) {
	ws, host := newRig(t).connect()
	check(t, ws.Write(t.Context(), websocket.MessageText, []byte("{}")))
	check(t, ws.CloseNow())
	if got, err := io.ReadAll(host); string(got) != "{}\n" || err != nil {
		t.Errorf("the host got %q, %v", got, err)
	}
}

// Limit: `belay serve` | a message | 64 MiB
// Limit: `belay serve` | clients; connections, with or without a token | 32; 256
func TestLimits(t *testing.T) {
	r := newRig(t)
	var ws *websocket.Conn
	for range 32 {
		ws, _ = r.connect()
	}
	if _, status := r.dial(bearer(testToken)); status != http.StatusServiceUnavailable {
		t.Errorf("one client too many gets %d", status)
	}
	go func() { _ = ws.Write(context.Background(), websocket.MessageText, make([]byte, 64<<20+2)) }()
	if _, _, err := ws.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusMessageTooBig {
		t.Errorf("a message that is too long gets %v", err)
	}
}

func TestTokenFile(t *testing.T) {
	t.Setenv(TokenVariable, "")
	check(t, os.Unsetenv(TokenVariable))
	state := filepath.Join(t.TempDir(), "new")
	first, path, err := LoadToken(state)
	check(t, err)
	if again, _, _ := LoadToken(state); again != first {
		t.Errorf("the token was %q, and is %q", first, again)
	}
	for text, want := range map[string]string{
		"\uFEFF" + testToken + "\r\n": testToken,
		"":                            "has 0 characters",
		testToken + " # mine":         "one word",
		"\xff\xfem\x00a\x00":          "plain ASCII",
	} {
		check(t, os.WriteFile(path, []byte(text), 0o600))
		if got, _, err := LoadToken(state); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
	check(t, os.Chmod(path, 0o644))
	if _, _, err := LoadToken(state); runtime.GOOS != "windows" && (err == nil || !strings.Contains(err.Error(), "other users")) {
		t.Errorf("a file that others can read gives %v", err)
	}
}
