package host

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// checkPeer refuses another user, and a command in belay's sandbox, which could
// otherwise give itself the mode full.
func checkPeer(conn *net.UnixConn, uid int) error {
	peer, err := withSocket(conn, func(fd int) (*unix.Ucred, error) { return unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err != nil {
		return err
	}
	if int(peer.Uid) != uid {
		return otherUser(peer.Uid)
	}
	// Landlock needs no_new_privs, which no process can unset. Without /proc, or in
	// a container that sets it for all, there is no telling.
	if confined, err := hasNoNewPrivs("self"); confined || err != nil {
		return nil
	}
	confined, err := hasNoNewPrivs(strconv.Itoa(int(peer.Pid)))
	if confined {
		return fmt.Errorf("process %d runs in a sandbox", peer.Pid)
	}
	return err
}

func hasNoNewPrivs(pid string) (bool, error) {
	status, err := os.ReadFile("/proc/" + pid + "/status")
	return bytes.Contains(status, []byte("\nNoNewPrivs:\t1")), err
}
