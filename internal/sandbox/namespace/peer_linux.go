package namespace

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// CheckPeer fails if the process at the other end of conn does not run as uid, or is a command in belay's
// sandbox, which could otherwise switch its own session to the mode full.
func CheckPeer(conn *net.UnixConn, uid int) error {
	peer, err := sameUser(conn, uid)
	if err != nil {
		return err
	}
	// Landlock requires no_new_privs, which no process can unset, so that flag marks a sandboxed process.
	// It says nothing without /proc, or in a container that sets it for every process.
	if confined, err := hasNoNewPrivs("self"); confined || err != nil {
		return nil
	}
	confined, err := hasNoNewPrivs(strconv.Itoa(int(peer.Pid)))
	if confined {
		return fmt.Errorf("process %d runs in a sandbox", peer.Pid)
	}
	return err
}

// CheckPeerUser refuses only another user.
func CheckPeerUser(conn *net.UnixConn, uid int) error {
	_, err := sameUser(conn, uid)
	return err
}

func sameUser(conn *net.UnixConn, uid int) (*unix.Ucred, error) {
	peer, err := withSocket(conn, func(fd int) (*unix.Ucred, error) { return unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err == nil && int(peer.Uid) != uid {
		err = otherUser(peer.Uid)
	}
	return peer, err
}

func hasNoNewPrivs(pid string) (bool, error) {
	status, err := os.ReadFile("/proc/" + pid + "/status")
	return bytes.Contains(status, []byte("\nNoNewPrivs:\t1")), err
}
