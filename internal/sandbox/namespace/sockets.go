package namespace

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
)

// A Listener is a listening TCP socket on the private loopback.
type Listener struct {
	Address netip.AddrPort `json:"address"`
	// Inode tells the socket from all others.
	Inode uint64 `json:"inode"`
}

// SocketsOf returns the inodes of the sockets that these processes have open.
func SocketsOf(pids []int) map[uint64]bool {
	inodes := map[uint64]bool{}
	for _, pid := range pids {
		folder := fmt.Sprintf("/proc/%d/fd", pid)
		entries, _ := os.ReadDir(folder) // it may have ended
		for _, entry := range entries {
			var inode uint64
			target, _ := os.Readlink(filepath.Join(folder, entry.Name()))
			if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err == nil {
				inodes[inode] = true
			}
		}
	}
	return inodes
}
