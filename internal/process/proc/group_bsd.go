//go:build unix && !linux

package proc

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

func killWithParent(*syscall.SysProcAttr) {}

// awaitExit returns when a child has exited, without reaping it. It uses a kqueue, since waitid on macOS
// also returns for a child that is only stopped.
func awaitExit(pid int) {
	queue, err := unix.Kqueue()
	if err != nil {
		return
	}
	defer unix.Close(queue)
	exit := []unix.Kevent_t{{Fflags: unix.NOTE_EXIT}}
	unix.SetKevent(&exit[0], pid, unix.EVFILT_PROC, unix.EV_ADD|unix.EV_ONESHOT)
	for {
		// For a child that has exited already, this returns at once.
		if _, err := unix.Kevent(queue, exit, make([]unix.Kevent_t, 1), nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
