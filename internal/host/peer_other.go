//go:build !linux && !darwin && !freebsd

package host

import (
	"net"
)

// checkPeer leaves it to the socket's folder, which only the user can enter.
func checkPeer(*net.UnixConn, int) error { return nil }
