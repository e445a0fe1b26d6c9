//go:build unix

package proc

import (
	"cmp"
	"os/exec"
	"syscall"
)

// Detach makes cmd start a Unix session and not just a process group, so that it has no terminal to read
// from, and no signal to its parent's group reaches it.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setsid = true
	killWithParent(cmd.SysProcAttr)
}

// TakeTerminal makes cmd's stdin, which must be a terminal, its controlling terminal.
func TakeTerminal(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setctty: true} }

// signalGroup must be called before the leader is reaped.
func signalGroup(leader int, sig syscall.Signal) {
	_ = syscall.Kill(-leader, sig) // the whole group may have exited
}

// quoteForSystem has nothing to do, since arguments are passed as they are.
func quoteForSystem(*exec.Cmd) error { return nil }
