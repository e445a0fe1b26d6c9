package main

import (
	"os"

	"golang.org/x/sys/unix"
)

func pipeHasData(pipe *os.File) bool {
	n, err := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
	return err == nil && n != 0
}
