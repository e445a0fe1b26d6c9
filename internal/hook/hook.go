// Package hook runs a user's command when an event occurs. It speaks belay's own protocol
// and Claude Code's at once, so a script that was written for either works in the settings of both.
package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/redact"
)

const (
	timeout = 30 * time.Second
	// maxText bounds what a hook says to the model or the user, and maxStdout the JSON that holds it.
	maxText   = 16 << 10
	maxStdout = 4 << 20
)

// An Objection is a hook's no, with its reason.
type Objection string

func (o Objection) Error() string { return string(o) }

// A Place is where a hook runs.
type Place struct {
	Dir string
	// Variables, as NAME=VALUE, add to belay's environment.
	Variables []string
}

// Run finds a hook's program from the hook's own folder, and runs it in a place. It returns an [Objection],
// or another error if the hook crashed or timed out. For a patch, the hook may run once for each file.
func Run(ctx context.Context, h config.Hook, in Place, e Event) (all Answer, err error) {
	for _, given := range inputs(h, e) {
		answer, err := runOnce(ctx, h, in, given)
		if all = all.and(answer); err != nil {
			return all, err
		}
	}
	return all, nil
}

func runOnce(ctx context.Context, h config.Hook, in Place, given input) (Answer, error) {
	name := fmt.Sprintf("the %s hook %s", given.Event.Event, h.Name())
	cmd, err := command(h, in, given)
	if err != nil {
		return Answer{}, fmt.Errorf("%s was not found, or cannot be run: %w", name, err)
	}
	// stdout is no pipe, whose closing would end what the hook has left running.
	stdout, err := os.CreateTemp("", "belay-hook-")
	if err != nil {
		return Answer{}, fmt.Errorf("%s did not start: %w", name, err)
	}
	defer os.Remove(stdout.Name())
	defer stdout.Close()
	stderr := new(capped)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	group, err := proc.Start(cmd)
	if err != nil {
		return Answer{}, fmt.Errorf("%s did not start: %w", name, err)
	}
	limit := cmp.Or(h.Timeout, timeout)
	running, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	select {
	case <-group.Exited():
	case <-running.Done():
		group.Stop(running)
		return Answer{}, cmp.Or(ctx.Err(), fmt.Errorf("%s timed out after %v", name, limit))
	}
	exit, failed := errors.AsType[*exec.ExitError](group.Wait())
	printed, err := io.ReadAll(io.NewSectionReader(stdout, 0, maxStdout))
	if err != nil {
		return Answer{}, fmt.Errorf("read the output of %s: %w", name, err)
	}
	said := cleanText(string(*stderr))
	answer, objection := readAnswer(h, given, printed)
	switch {
	case failed && exit.ExitCode() == 2 && (said != "" || objection == nil):
		return answer, Objection(cmp.Or(said, noReason))
	case !failed || objection != nil:
		return answer, objection
	case h.Claude != nil: // there, many a guard ends with a test that is false
		return Answer{Warnings: warningOf(name, exit, said)}, nil
	}
	return Answer{}, fmt.Errorf("%s failed (%w): %s", name, exit, said)
}

// warningOf is silent about an exit code of 1 without a word, which is no crash.
func warningOf(name string, exit *exec.ExitError, said string) []string {
	if said == "" && exit.ExitCode() == 1 {
		return nil
	}
	return []string{fmt.Sprintf("%s failed (%v), and so has stopped nothing: %s", name, exit, said)}
}

func command(h config.Hook, in Place, given input) (*exec.Cmd, error) {
	argv, dir := h.Argv(), cmp.Or(h.Dir, given.Dir)
	var (
		program   string
		variables []string
		err       error
	)
	if h.IsScript() {
		argv, variables = loginpath.ScriptArgs(paths.ThisSystem, string(h.Command[0]))
		argv = slices.Insert(argv, 0, "")
		program, err = loginpath.Shell(dir)
	} else {
		for i := range argv {
			if h.Claude != nil {
				argv[i] = strings.ReplaceAll(argv[i], "${CLAUDE_PROJECT_DIR}", in.Dir)
			}
		}
		program, err = loginpath.FindTrusted(argv[0], dir, "")
	}
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(given)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, argv[1:]...)
	cmd.Env = slices.Concat(redact.Environ(), []string{"PATH=" + loginpath.TrustedPath(""), "CLAUDE_PROJECT_DIR=" + in.Dir}, in.Variables, variables)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = in.Dir, bytes.NewReader(append(line, '\n')), 100*time.Millisecond
	return cmd, nil
}

// capped keeps the start of what is written to it.
type capped []byte

func (c *capped) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxText-len(*c))]...)
	return len(p), nil
}
