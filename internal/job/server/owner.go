package server

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
)

// errOtherUser is for a connection that no process of the server's user holds.
var errOtherUser = errors.New("without tokens, this server serves only the user who runs it")

// checkOwnUser fails unless a request comes from the user who runs the server.
func checkOwnUser(r *http.Request) error {
	switch local := r.Context().Value(http.LocalAddrContextKey).(type) {
	case *net.TCPAddr:
		client, err := netip.ParseAddrPort(r.RemoteAddr)
		if err != nil || !client.Addr().IsLoopback() {
			return errOtherUser
		}
		owner, err := socketOwner(client, local.AddrPort())
		if err != nil {
			return fmt.Errorf("%w, and cannot tell who has connected: %w", errOtherUser, err)
		}
		if owner != os.Geteuid() {
			return errOtherUser
		}
	case *net.UnixAddr:
		if strings.HasPrefix(local.Name, "@") { // it has no file, whose permissions would keep others out
			return errOtherUser
		}
	}
	return nil
}

// arrivedOffLoopback reports whether a request came to an address that other machines may reach.
func arrivedOffLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && !local.IP.IsLoopback()
}
