//go:build !linux && !darwin && !freebsd

package namespace

import (
	"net"
)

// CheckPeer accepts everyone: here only the socket's folder, which no other user can enter, protects it.
func CheckPeer(*net.UnixConn, int) error { return nil }

// CheckPeerUser accepts everyone too.
func CheckPeerUser(*net.UnixConn, int) error { return nil }
