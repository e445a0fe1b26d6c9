//go:build darwin || freebsd

package namespace

import (
	"net"

	"golang.org/x/sys/unix"
)

// CheckPeer fails if the process at the other end of conn does not run as uid.
func CheckPeer(conn *net.UnixConn, uid int) error {
	peer, err := withSocket(conn, func(fd int) (*unix.Xucred, error) {
		return unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	})
	if err == nil && int(peer.Uid) != uid {
		return otherUser(peer.Uid)
	}
	return err
}
