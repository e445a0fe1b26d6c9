//go:build !linux && !darwin && !freebsd

package peer

import (
	"net"
)

// Check leaves it to the socket's folder, which only the user can enter.
func Check(*net.UnixConn, int) error { return nil }
