//go:build !linux && !darwin && !freebsd

package namespace

import (
	"net"
)

// CheckPeer leaves it to the socket's folder, which only the user can enter.
func CheckPeer(*net.UnixConn, int) error { return nil }
