//go:build unix

package testkit

import (
	"os/exec"
	"syscall"
)

func leadGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGKILL) } // it may have exited

func freeze(pid int) { _ = syscall.Kill(pid, syscall.SIGSTOP) } // it may have exited
