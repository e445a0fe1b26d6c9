//go:build unix

package proc

import (
	"cmp"
	"os/exec"
	"syscall"
)

// Detach makes cmd start a session and not just a group, so that it has no
// terminal to read from, and no signal to its parent's group reaches it.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setsid = true
	tie(cmd.SysProcAttr)
}

// TakeTerminal makes cmd's stdin, which is a terminal, the one of the session that it starts.
func TakeTerminal(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setctty: true} }

func terminate(leader int) { send(leader, syscall.SIGTERM) }

// kill goes round again, for a stray may fork between the look and the signal.
func kill(leader int) {
	for i := 0; i < 10 && send(leader, syscall.SIGKILL); i++ {
	}
}

func send(leader int, sig syscall.Signal) (hadStrays bool) {
	pids, _ := strays(leader)
	for _, pid := range append(pids, -leader) {
		_ = syscall.Kill(pid, sig) // it may have exited meanwhile
	}
	return len(pids) > 0
}

func alive(leader int) bool {
	_, alive := strays(leader)
	return alive
}

// quoteForSystem has nothing to do, since arguments are passed as they are.
func quoteForSystem(*exec.Cmd) error { return nil }
