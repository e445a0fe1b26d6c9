package runner

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/process/runner/launcher"
	"github.com/belay/belay/internal/redact/keys"
)

// An order is what a runner reads from its stdin. One without a folder only has it look for a stop.
type order struct {
	Folder string `json:"folder"`
	// Again lets the runner stay for another order.
	Again bool `json:"again,omitempty"`
	Spec
}

// Start runs a command under a new runner, with dir as their folder.
func Start(dir string, spec Spec) (*Run, error) {
	child, err := spawn(nil, nil)
	if err != nil {
		return nil, err
	}
	return child.start(dir, spec)
}

// A Starter starts a program in another process's stead.
type Starter func(argv []string, stdin, stdout *os.File) error

// A child is a runner that this process has started. While it has no order, it exits
// when its stdin closes.
type child struct {
	stdin io.WriteCloser
	// free, unless it is nil, is given the child each time that it can take another order.
	free func(*child)
	// line is that of its order, or of the next.
	line atomic.Pointer[line]
}

// A line is what a runner says of one order.
type line struct {
	nudge, leave func()
	// locked is closed when the runner holds its lock, and settled when it has written the
	// exit. Both are when it has died.
	locked, settled chan struct{}
	news            chan struct{}
	// launchErr is why there is no runner. It is set before locked is closed.
	launchErr error
}

func (c *child) newLine() *line {
	l := &line{locked: make(chan struct{}), settled: make(chan struct{}), news: make(chan struct{}, 1)}
	l.nudge = func() { _, _ = io.WriteString(c.stdin, "{}\n") } // it may have gone
	l.leave = func() {
		if c.line.Load() == l { // else it has another order by now
			_ = c.stdin.Close()
		}
	}
	c.line.Store(l)
	return l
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
	cmd.Env = keys.Environ()
	proc.Detach(cmd)
	return cmd, isLauncher
}

func spawn(starter Starter, free func(*child)) (*child, error) {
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
	c := &child{stdin: stdin, free: free}
	c.newLine()
	if err := c.launch(starter, theirIn, theirOut, stdout); err != nil {
		_ = stdin.Close()
		_ = stdout.Close()
		return nil, fmt.Errorf("start a runner: %w", err)
	}
	return c, nil
}

// launch leaves a goroutine that no one waits for, because the runner is meant to outlive us.
func (c *child) launch(starter Starter, theirIn, theirOut, stdout *os.File) error {
	if starter != nil {
		err := starter([]string{launcher.Self(), marker}, theirIn, theirOut)
		if err == nil {
			go c.follow(stdout, nil)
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
			c.follow(stdout, cmd.Wait())
		} else {
			c.follow(stdout, nil)
			_ = cmd.Wait() // or it would stay a zombie
		}
	}()
	return nil
}

// follow reads the runner's stdout to its end.
func (c *child) follow(stdout *os.File, launcherErr error) {
	defer stdout.Close()
	defer c.stdin.Close()
	marks := bufio.NewReaderSize(stdout, 64)
	for l := c.line.Load(); ; launcherErr = nil {
		_, err := marks.ReadBytes(lockedMark)
		if err != nil && launcherErr != nil { // a launcher may also die after its work
			l.launchErr = fmt.Errorf("start a runner: its launcher failed: %w", launcherErr)
		}
		close(l.locked)
		mark, err := marks.ReadByte()
		for ; err == nil && mark != freeMark; mark, err = marks.ReadByte() {
			poke(l.news)
		}
		if err != nil {
			close(l.settled)
			return
		}
		settled := l.settled
		l = c.newLine()
		c.free(c) // first, so that the next command finds it
		close(settled)
	}
}

// dismiss ends a runner that has no order.
func (c *child) dismiss() {
	_ = c.stdin.Close()
	<-c.line.Load().settled
}

func (c *child) start(dir string, spec Spec) (*Run, error) {
	l := c.line.Load()
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = json.NewEncoder(c.stdin).Encode(order{dir, c.free != nil, spec})
	}
	if err != nil {
		_ = c.stdin.Close()
		return nil, fmt.Errorf("hand the command to its runner: %w", err)
	}
	<-l.locked // until then, another process would take the run for lost
	if l.launchErr != nil {
		return nil, l.launchErr
	}
	return &Run{dir: dir, line: l}, nil
}
