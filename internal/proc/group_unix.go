//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// lead starts a session and not just a group, so that the child has no
// terminal to read from or be stopped by.
func lead(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func terminate(group int) { _ = syscall.Kill(-group, syscall.SIGTERM) }

func kill(group int) { _ = syscall.Kill(-group, syscall.SIGKILL) }

func alive(group int) bool { return syscall.Kill(-group, 0) == nil }
