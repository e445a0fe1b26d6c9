package testkit

import (
	"errors"
	"os"
	"os/exec"
	"time"
)

// A Process is a running belay.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr syncBuffer
	done           chan struct{} // closed once it has exited and its output is read
}

// Start runs belay in dir with these arguments, no input and no terminal.
func (w *World) Start(dir string, args ...string) (*Process, error) {
	return w.start(w.command(dir, args...))
}

func (w *World) start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	cmd.Stderr = &p.stderr
	cmd.WaitDelay = 10 * time.Second // an orphan may hold the pipes open
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w.processes = append(w.processes, p)
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the outcome is in ProcessState
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns the output so far. An [Editor] consumes it instead.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the error output so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends the process a signal.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() error {
	killErr := p.cmd.Process.Kill() // fails if it has already exited
	if _, err := p.Wait(); err != nil {
		return errors.Join(killErr, err)
	}
	return nil
}

// Wait waits for the process to exit. The code is -1 if a signal ended it.
func (p *Process) Wait() (code int, err error) {
	if err := Until("belay to exit", p.exited); err != nil {
		return 0, err
	}
	return p.cmd.ProcessState.ExitCode(), nil
}

func (p *Process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}
