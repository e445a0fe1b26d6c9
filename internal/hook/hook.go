// Package hook runs a user's command when an event occurs.
package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/redact"
)

const (
	timeout   = 30 * time.Second
	maxOutput = 16 << 10
)

// An Event is what a hook reads from its stdin.
type Event struct {
	Event   string `json:"event"`
	Session string `json:"sessionId"`
	Dir     string `json:"cwd"`

	Tool  string          `json:"tool,omitempty"`
	Call  string          `json:"callId,omitempty"`
	Title string          `json:"title,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// Paths are the files that the call names.
	Paths  []string `json:"paths,omitempty"`
	State  string   `json:"state,omitempty"`
	Output string   `json:"output,omitempty"`

	StopReason string `json:"stopReason,omitempty"`
	// Outcome says how the work has ended, unless it goes on in another turn.
	Outcome string `json:"outcome,omitempty"`
	// Reason is why the user is needed: permission, question or paused.
	Reason string `json:"reason,omitempty"`
	// Request is what `belay sessions answer` takes to answer just that.
	Request string `json:"requestId,omitempty"`
}

// An Objection is a hook's exit code 2, with what it wrote to stderr.
type Objection string

func (o Objection) Error() string { return string(o) }

// A Place is where a hook runs.
type Place struct {
	Dir string
	// Variables, as NAME=VALUE, add to belay's environment.
	Variables []string
}

// Run finds a hook's program from the hook's own folder, and runs it in a place. It returns an [Objection],
// or another error if the hook crashed or timed out.
func Run(ctx context.Context, h config.Hook, in Place, e Event) error {
	argv, dir := h.Argv(), cmp.Or(h.Dir, e.Dir)
	program, err := loginpath.FindTrusted(argv[0], dir, "")
	if err != nil {
		return fmt.Errorf("the %s hook %s was not found, or cannot be run: %w", e.Event, argv[0], err)
	}
	env := append(redact.Environ(), "PATH="+loginpath.TrustedPath(""))
	input, err := json.Marshal(e)
	if err != nil {
		return err
	}
	var stderr capped
	cmd := exec.Command(program, argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = in.Dir, slices.Concat(env, in.Variables), bytes.NewReader(append(input, '\n')), &stderr, 100*time.Millisecond
	group, err := proc.Start(cmd)
	if err != nil {
		return fmt.Errorf("the %s hook %s did not start: %w", e.Event, argv[0], err)
	}
	limit := cmp.Or(h.Timeout, timeout)
	running, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	select {
	case <-group.Exited():
	case <-running.Done():
		group.Stop(running)
		return cmp.Or(ctx.Err(), fmt.Errorf("the %s hook %s timed out after %v", e.Event, argv[0], limit))
	}
	said := redact.String(strings.ToValidUTF8(strings.TrimSpace(string(stderr)), ""))
	exit, failed := errors.AsType[*exec.ExitError](group.Wait())
	switch {
	case !failed:
		return nil
	case exit.ExitCode() == 2:
		return Objection(cmp.Or(said, "it gave no reason"))
	}
	return fmt.Errorf("the %s hook %s failed (%w): %s", e.Event, argv[0], exit, said)
}

// capped keeps the start of what is written to it.
type capped []byte

func (c *capped) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxOutput-len(*c))]...)
	return len(p), nil
}
