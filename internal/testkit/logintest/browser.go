package logintest

import (
	"net/http"
	"strings"
	"testing"
)

// Approve is a browser on another machine: it returns the address that a page sends it to, and does not go there.
func Approve(tb testing.TB, page string) (address string) {
	return get(tb, page).Header.Get("Location")
}

// Open is a browser on this machine. It returns the callback's status.
func Open(tb testing.TB, address string) int {
	return get(tb, strings.Replace(address, "//localhost:", "//127.0.0.1:", 1)).StatusCode
}

func get(tb testing.TB, address string) *http.Response {
	tb.Helper()
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := client.Get(address)
	if err != nil {
		tb.Fatal(err)
	}
	_ = reply.Body.Close()
	return reply
}
