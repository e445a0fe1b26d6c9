//go:build darwin || freebsd

package namespace

import (
	"net"

	"golang.org/x/sys/unix"
)

// CheckPeer is [CheckPeerUser] here.
func CheckPeer(conn *net.UnixConn, uid int) error { return CheckPeerUser(conn, uid) }

// CheckPeerUser fails if the process at the other end of conn does not run as uid.
func CheckPeerUser(conn *net.UnixConn, uid int) error {
	peer, err := withSocket(conn, func(fd int) (*unix.Xucred, error) {
		return unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	})
	if err == nil && int(peer.Uid) != uid {
		return otherUser(peer.Uid)
	}
	return err
}
