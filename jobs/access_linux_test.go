package jobs_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/belay/belay/jobs"
)

func openWith(t *testing.T, settings string) *jobs.Server {
	file := filepath.Join(t.TempDir(), "jobs.yaml")
	if err := os.WriteFile(file, []byte(settings+"\njobs: {a: {command: [a]}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := jobs.Open(t.Context(), jobs.Options{Home: t.TempDir(), File: file})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	return s
}

func TestWithoutTokensOnlyTheOwnUserIsServed(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a socket to another user")
	}
	site := httptest.NewServer(openWith(t, "").Handler())
	defer site.Close()
	for uid, want := range map[int]int{0: http.StatusOK, 1501: http.StatusForbidden} {
		dialer := net.Dialer{Control: func(_, _ string, c syscall.RawConn) error {
			var given error
			return errors.Join(c.Control(func(fd uintptr) { given = syscall.Fchown(int(fd), uid, uid) }), given)
		}}
		client := http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
		reply, err := client.Get(site.URL + "/metrics")
		if errors.Is(err, syscall.EINVAL) {
			t.Skip("this user namespace has only one user")
		}
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("user %d got %s", uid, reply.Status)
		}
	}
}

func TestAShortTokenIsOnlyForLoopback(t *testing.T) {
	s := openWith(t, "tokens: {ann: fifteen-letters, bob: sixteen--letters}")
	if _, err := s.Listen(t.Context(), "0.0.0.0:0"); !errors.Is(err, jobs.ErrConfig) || !strings.Contains(err.Error(), `"ann"`) {
		t.Errorf("off loopback: %v", err)
	}
	for _, c := range []struct {
		at, token string
		want      int
	}{{"127.0.0.1", "fifteen-letters", 200}, {"192.0.2.1", "fifteen-letters", 403}, {"192.0.2.1", "sixteen--letters", 200}} {
		arrived := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.at)})
		r, w := httptest.NewRequestWithContext(arrived, http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+c.token)
		if s.Handler().ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%+v: got %d", c, w.Code)
		}
	}
}
