package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
)

// A pipeListener accepts connections that stay in memory, so that a test can use a fake clock.
type pipeListener struct {
	net.Listener
	conns  chan net.Conn
	closed context.Context
}

func (l pipeListener) Close() error { return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

// dial returns once the connection is accepted.
func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	l.conns <- theirs
	return ours, nil
}

func listenInMemory(t *testing.T, serve func(net.Listener) error) pipeListener {
	l := pipeListener{conns: make(chan net.Conn), closed: t.Context()}
	var serving sync.WaitGroup
	serving.Go(func() { _ = serve(l) }) // it ends with its listener
	t.Cleanup(serving.Wait)
	return l
}

// Limit: `belay serve` | clients; connections, with or without a token | 32; 256
// Limit: `belay serve` | a request's headers | 16 KiB, 10 s
func TestLimitsOfConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := listenInMemory(t, func(l net.Listener) error { return New(testToken, nil).Serve(t.Context(), l) })
		// net/http allows 4 KiB beyond its limit.
		for size, want := range map[int]int{16 << 10: http.StatusNotFound, 20 << 10: http.StatusRequestHeaderFieldsTooLarge} {
			conn, _ := l.dial(t.Context(), "", "")
			go fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: a\r\nX: %s\r\n\r\n", strings.Repeat("x", size))
			if got, _ := io.ReadAll(conn); !strings.HasPrefix(string(got), fmt.Sprint("HTTP/1.1 ", want)) {
				t.Errorf("%d bytes of headers: %.40q", size, got)
			}
		}
		began := time.Now()
		for n := 1; n <= 257; n++ { // the last waits until the silent ones are dropped
			conn, _ := l.dial(t.Context(), "", "")
			defer conn.Close()
			if waited := time.Since(began); waited != time.Duration(n/257)*10*time.Second {
				t.Fatalf("connection %d waited %v", n, waited)
			}
		}
	})
}

// Limit: `belay serve` | the answer to a ping, which comes every 30 s | 60 s
func TestLimitOfSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		accepted := make(chan *websocket.Conn, 1)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ws, _ := websocket.Accept(w, r, nil)
			accepted <- ws
		})}
		l := listenInMemory(t, server.Serve)
		client, _, err := websocket.Dial(t.Context(), "ws://localhost", &websocket.DialOptions{ //nolint:bodyclose // Dial has closed it
			HTTPClient:     &http.Client{Transport: &http.Transport{DialContext: l.dial}},
			OnPingReceived: func(context.Context, []byte) bool { return false },
		})
		check(t, err)
		defer func() { _ = client.CloseNow() }()
		client.CloseRead(t.Context())
		s, began := &sender{ws: <-accepted}, time.Now()
		defer func() { _ = s.ws.CloseNow() }()
		if s.pingUntilSilent(t.Context()); time.Since(began) != 90*time.Second {
			t.Errorf("it gave up after %v", time.Since(began))
		}
	})
}

// Limit: `belay serve` | wrong tokens, from all addresses together | 10, and one more every 6 s
func TestLimitOfWrongTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try := attemptsAt(newGuard(testToken))
		began := time.Now()
		for n := 1; n <= 15; n++ {
			if got := try("wrong"); (got == http.StatusTooManyRequests) != (n > 10) {
				t.Errorf("guess %d gets %d", n, got)
			}
		}
		if took := time.Since(began); took != time.Second {
			t.Errorf("four slow checks took %v", took)
		}
		time.Sleep(4900 * time.Millisecond)
		early := try("wrong")
		time.Sleep(200 * time.Millisecond)
		if late := try("wrong"); early != http.StatusTooManyRequests || late != http.StatusUnauthorized {
			t.Errorf("around 6 s, guesses get %d and %d", early, late)
		}
	})
}

// Limit: `belay serve` | a token | 16 to 1,024 characters
func TestLimitsOfAToken(t *testing.T) {
	for size, fits := range map[int]bool{15: false, 16: true, 1024: true, 1025: false} {
		t.Setenv(TokenVariable, strings.Repeat("x", size))
		if _, _, err := LoadToken(t.TempDir()); (err == nil) != fits {
			t.Errorf("%d characters: %v", size, err)
		}
	}
}
