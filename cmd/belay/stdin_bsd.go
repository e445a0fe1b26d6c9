//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

func pipeHasData(pipe *os.File) bool {
	const fionread = 0x4004667f // which package unix lacks
	n, err := unix.IoctlGetInt(int(pipe.Fd()), fionread)
	return err == nil && n != 0
}
