package runner

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/process/runner/launcher"
	"github.com/belay/belay/internal/redact"
)

// An order is what a runner reads from its stdin.
type order struct {
	Folder string `json:"folder"`
	Spec
}

// Start runs a command under a new runner, with dir as their folder.
func Start(dir string, spec Spec) (*Run, error) { return startWith(nil, dir, spec) }

// A Starter starts a program in another process's stead.
type Starter func(argv []string, stdin, stdout *os.File) error

func startWith(starter Starter, dir string, spec Spec) (*Run, error) {
	idle, err := spawn(starter)
	if err != nil {
		return nil, err
	}
	return idle.start(dir, spec)
}

// An idleRunner waits for its order, and exits if its stdin closes first.
type idleRunner struct {
	stdin io.WriteCloser
	// locked is closed when the runner holds its lock, or has died.
	locked, settled chan struct{}
	// launchErr is why there is no runner. It is set before locked is closed.
	launchErr error
}

// command returns what starts a runner, and whether that is a launcher.
func command() (cmd *exec.Cmd, isLauncher bool) {
	// The first process of a container is given every orphan, and would have to
	// collect it. It has no tree to leave either.
	isLauncher = os.Getpid() != 1
	args := []string{marker}
	if isLauncher {
		args = []string{launcher.Marker, marker}
	}
	cmd = exec.Command(launcher.Self(), args...)
	cmd.Env = redact.Environ()
	proc.Detach(cmd)
	return cmd, isLauncher
}

func spawn(starter Starter) (*idleRunner, error) {
	// Not cmd's own pipes, which Wait would close when the launcher exits.
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start a runner: %w", err)
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		_ = stdin.Close()
		return nil, fmt.Errorf("start a runner: %w", err)
	}
	defer theirOut.Close()
	r := &idleRunner{stdin: stdin, locked: make(chan struct{}), settled: make(chan struct{})}
	if err := r.launch(starter, theirIn, theirOut, stdout); err != nil {
		_ = stdin.Close()
		_ = stdout.Close()
		return nil, fmt.Errorf("start a runner: %w", err)
	}
	return r, nil
}

// launch leaves a goroutine that no one waits for, because the runner is meant to outlive us.
func (r *idleRunner) launch(starter Starter, theirIn, theirOut, stdout *os.File) error {
	if starter != nil {
		err := starter([]string{launcher.Self(), marker}, theirIn, theirOut)
		if err == nil {
			go r.follow(stdout, nil)
		}
		return err
	}
	cmd, isLauncher := command()
	cmd.Stdin, cmd.Stdout = theirIn, theirOut
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		if isLauncher {
			r.follow(stdout, cmd.Wait())
		} else {
			r.follow(stdout, nil)
			_ = cmd.Wait() // or it would stay a zombie
		}
	}()
	return nil
}

// follow reads the runner's stdout to its end.
func (r *idleRunner) follow(stdout *os.File, launcherErr error) {
	_, err := bufio.NewReader(stdout).ReadBytes(lockedMark)
	if err != nil && launcherErr != nil { // a launcher may also die after its work
		r.launchErr = fmt.Errorf("start a runner: its launcher failed: %w", launcherErr)
	}
	close(r.locked)
	_, _ = io.Copy(io.Discard, stdout)
	_ = stdout.Close()
	close(r.settled)
}

func (r *idleRunner) start(dir string, spec Spec) (*Run, error) {
	defer r.stdin.Close()
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = json.NewEncoder(r.stdin).Encode(order{dir, spec})
	}
	if err != nil {
		return nil, fmt.Errorf("hand the command to its runner: %w", err)
	}
	<-r.locked // until then, another process would take the run for lost
	if r.launchErr != nil {
		return nil, r.launchErr
	}
	return &Run{dir: dir, settled: r.settled}, nil
}
