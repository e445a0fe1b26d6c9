package proc

import (
	"errors"

	"golang.org/x/sys/unix"
)

// awaitExit returns when a child has exited, without reaping it.
func awaitExit(pid int) {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
}
