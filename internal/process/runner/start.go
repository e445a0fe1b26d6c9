package runner

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/process/runner/launcher"
	"github.com/belay/belay/internal/redact/keys"
)

// A request is the first line on a runner's stdin. Any later line makes it check for the stop file.
type request struct {
	Folder string `json:"folder"`
	Spec
}

// A Starter has another process start a program, such as the one inside the sandbox's namespaces.
type Starter func(argv []string, stdin, stdout *os.File) error

// A child is a runner that this process has started. It runs one command. Until it has
// one, it exits when its stdin closes.
type child struct {
	stdin *os.File
	// locked is closed when the runner holds its lock, and finished when it has written the
	// command's exit. Both are closed if it dies.
	locked, finished chan struct{}
	// updated receives when the runner has written a status.
	updated lifetime.Signal
	// launchErr is why there is no runner. It is set before locked is closed.
	launchErr error
	// gaveUp is set, before locked is closed, if the runner has ended without taking the lock.
	gaveUp bool
}

func spawn(starter Starter) (*child, error) {
	// Not cmd's own pipes, which Wait would close when the launcher exits.
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start a runner: %w", err)
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a runner: %w", err), stdin.Close())
	}
	defer theirOut.Close()
	c := &child{stdin: stdin, locked: make(chan struct{}), finished: make(chan struct{}), updated: lifetime.NewSignal()}
	if err := c.launch(starter, theirIn, theirOut, stdout); err != nil {
		return nil, errors.Join(fmt.Errorf("start a runner: %w", err), stdin.Close(), stdout.Close())
	}
	return c, nil
}

// launch leaves a goroutine that no one waits for, because the runner is meant to outlive us.
func (c *child) launch(starter Starter, theirIn, theirOut, stdout *os.File) error {
	if starter != nil {
		err := starter([]string{launcher.Self(), marker}, theirIn, theirOut)
		if err == nil {
			go c.readSignals(stdout, nil)
		}
		return err
	}
	// Process 1 of a container skips the launcher: it has no process tree to leave, and
	// would inherit the orphaned runner without knowing to reap it.
	direct := os.Getpid() == 1
	cmd := exec.Command(launcher.Self(), launcher.Marker, marker)
	if direct {
		cmd = exec.Command(launcher.Self(), marker)
	}
	// A runner mostly waits, and each further processor would cost it memory. Its command has its own environment.
	cmd.Env, cmd.Stdin, cmd.Stdout = append(keys.Environ(), "GOMAXPROCS=1"), theirIn, theirOut
	proc.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		if direct {
			c.readSignals(stdout, nil)
			_ = cmd.Wait() // or it would stay a zombie
		} else {
			c.readSignals(stdout, cmd.Wait())
		}
	}()
	return nil
}

// readSignals reads the runner's stdout to its end.
func (c *child) readSignals(stdout *os.File, launcherErr error) {
	defer close(c.finished)
	defer stdout.Close()
	defer c.stdin.Close()
	signals := bufio.NewReaderSize(stdout, 64)
	_, err := signals.ReadBytes(lockedByte)
	if err != nil && launcherErr != nil { // a launcher that dies after starting the runner does no harm
		c.launchErr = fmt.Errorf("start a runner: its launcher failed: %w", launcherErr)
	}
	c.gaveUp = err != nil
	close(c.locked)
	for {
		if _, err := signals.ReadByte(); err != nil {
			return
		}
		c.updated.Notify()
	}
}

func (c *child) start(dir string, spec Spec) (*Run, error) {
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = json.NewEncoder(c.stdin).Encode(request{dir, spec})
	}
	if err != nil {
		_ = c.stdin.Close()
		return nil, fmt.Errorf("hand the command to its runner: %w", err)
	}
	<-c.locked // until then, another process would take the run for lost
	if c.launchErr != nil {
		return nil, c.launchErr
	}
	run := &Run{dir: dir, child: c}
	if c.gaveUp && spec.Once && run.Peek().Exit == nil {
		if _, err := os.Stat(run.LogPath()); err != nil { // else another runner has the command
			return nil, fmt.Errorf("the command's runner has died, or cannot make its files in %s", dir)
		}
	}
	return run, nil
}

// wake makes the runner check for the stop file now, and not at its next poll.
func (c *child) wake() { _, _ = io.WriteString(c.stdin, "{}\n") } // it may have exited

// dismiss ends a runner that has no command.
func (c *child) dismiss() {
	_ = c.stdin.Close()
	<-c.finished
}
