package terminal

import (
	"os"

	"golang.org/x/sys/unix"
)

func flushInput(tty *os.File) error {
	return unix.IoctlSetInt(int(tty.Fd()), unix.TCFLSH, unix.TCIFLUSH)
}
