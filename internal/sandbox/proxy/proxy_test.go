package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// start returns the address of a proxy that refuses one name. upstream is the user's own, if any.
func start(t *testing.T, upstream string) string {
	for name, value := range map[string]string{"HTTP_PROXY": upstream, "HTTPS_PROXY": upstream, "NO_PROXY": ""} {
		t.Setenv(strings.ToLower(name), value)
		t.Setenv(name, value)
	}
	listener := listen(t)
	admit := func(_ context.Context, address string) error {
		if strings.HasPrefix(address, "refused.localhost:") {
			return errors.New("not this one")
		}
		return nil
	}
	t.Cleanup(Serve(listener, Rules{Admit: admit, Trusted: func(string) bool { return false }}).Close)
	return listener.Addr().String()
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// site returns the port of a server that says its name and what it was asked for.
func site(t *testing.T, name string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			w.WriteHeader(http.StatusTeapot)
		}
		fmt.Fprint(w, name, " got ", r.RequestURI)
	}))
	t.Cleanup(server.Close)
	return fmt.Sprint(server.Listener.Addr().(*net.TCPAddr).Port)
}

// exchange sends requests at once, and returns all that comes back.
func exchange(t *testing.T, address string, requests ...string) string {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, sendErr := io.WriteString(conn, strings.Join(requests, " HTTP/1.0\r\n\r\n")+" HTTP/1.0\r\n\r\n")
	answer, err := io.ReadAll(conn)
	if err := errors.Join(sendErr, err); err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func TestProxy(t *testing.T) {
	port := site(t, "site")
	proxy := start(t, "http://127.0.0.1:"+site(t, "upstream"))
	for _, c := range []struct {
		requests []string
		want     string
	}{
		{[]string{"GET http://127.0.0.1:" + port + "/a"}, "site got /a"},
		{[]string{"GET http://index.localhost:" + port + "/a"}, "site got /a"},
		{[]string{"CONNECT index.localhost:" + port, "GET /early"}, "site got /early"},
		{[]string{"GET http://REFUSED.localhost.:" + port}, "not this one"},
		{[]string{"CONNECT refused.localhost:" + port}, "403 Forbidden"},
		{[]string{"GET /a"}, "400 Bad Request"},
		{[]string{"CONNECT index.localhost:65536"}, "400 Bad Request"},
		{[]string{"GET http://far.invalid/a"}, "upstream got http://far.invalid"},
		{[]string{"CONNECT far.invalid:443"}, "your own proxy answers 418"},
	} {
		if got := exchange(t, proxy, c.requests...); !strings.Contains(got, c.want) {
			t.Errorf("%q gives %q, want %q", c.requests, got, c.want)
		}
	}
}

// No connection is made here: the check comes before one.
func TestLocalAddresses(t *testing.T) {
	for address, local := range map[string]bool{
		"127.0.0.1:80": true, "[::1]:443": true, "[::ffff:127.0.0.1]:80": true, "0.0.0.0:80": true, "[fe80::1]:80": true, "192.0.2.1:443": false,
	} {
		if err := refuseLocal("tcp", address, nil); (err != nil) != local {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestForward(t *testing.T) {
	listener := listen(t)
	defer ForwardTo(listener, "127.0.0.1:"+site(t, "site")).Close()
	if got := exchange(t, listener.Addr().String(), "GET /a"); !strings.Contains(got, "site got /a") {
		t.Errorf("got %q", got)
	}
}
