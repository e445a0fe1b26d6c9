package lsp

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/redact"
)

// stopGrace is short, since a server holds nothing of the user's, and belay's exit waits for it.
const stopGrace = 300 * time.Millisecond

// A child is a server's process.
type child struct {
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr proc.Tail
	group  *proc.Group
}

func startChild(spec Spec) (_ *child, err error) {
	c := &child{}
	cmd := exec.Command(spec.Program, spec.Command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = spec.Root, &c.stderr, stopGrace
	cmd.Env = append(redact.Environ(), "PWD="+spec.Root)
	for name, value := range spec.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, "PATH="+loginpath.TrustedPath(spec.Env["PATH"]))
	// The exit closes both pipes, also if a process that the server started holds them.
	if c.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if c.stdout, err = cmd.StdoutPipe(); err != nil {
		return nil, errors.Join(err, c.stdin.Close())
	}
	if c.group, err = proc.StartGuarded(cmd); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *child) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	c.group.Stop(ctx)
}

// whyEnded says why a server's output has ended.
func (c *child) whyEnded() error {
	select {
	case <-c.group.Exited():
	case <-time.After(stopGrace):
		return errors.New("it closed its output")
	}
	text := "it exited"
	if err := c.group.Wait(); err != nil {
		text += " (" + err.Error() + ")"
	}
	if said := strings.TrimSpace(redact.String(redact.Terminal(c.stderr.String()))); said != "" {
		text += ", and said: " + plaintext.Line(plaintext.Tail(said, maxMessageText), maxMessageText)
	}
	return errors.New(text)
}
