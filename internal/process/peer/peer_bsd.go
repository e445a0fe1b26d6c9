//go:build darwin || freebsd

package peer

import (
	"net"

	"golang.org/x/sys/unix"
)

// Check refuses another user.
func Check(conn *net.UnixConn, uid int) error {
	peer, err := withSocket(conn, func(fd int) (*unix.Xucred, error) {
		return unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	})
	if err == nil && int(peer.Uid) != uid {
		return otherUser(peer.Uid)
	}
	return err
}
