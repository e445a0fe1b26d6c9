package coding

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

type shellInput struct {
	Command    string
	Timeout    float64
	Background bool
	Outside    bool `json:"outside_sandbox"`
}

func (w *Workspace) shellTool() tool.Tool {
	return typed.Tool[shellInput]{
		Name: "shell", Page: page("shell"),
		Display: func(in shellInput) session.Display {
			return session.Display{Title: in.Command, Activity: session.Executing}
		},
		Prepare: w.prepareShell,
	}.Build()
}

func (w *Workspace) prepareShell(ctx context.Context, in shellInput) (tool.Action, error) {
	if strings.TrimSpace(in.Command) == "" {
		return tool.Action{}, errors.New("the command is empty")
	}
	shell, err := loginpath.Shell(w.Dir)
	if err != nil {
		return tool.Action{}, err
	}
	if in.Timeout < 0 {
		return tool.Action{}, errors.New("the timeout is negative; give seconds, or leave it out")
	}
	confined, err := confine(ctx, w, in)
	if err != nil {
		return tool.Action{}, err
	}
	if confined.plan == nil {
		w.Runners.Warm() // while the user is asked
	}
	return tool.Action{Needs: confined.needs, Unawaited: in.Background, Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
		spec := runner.Spec{
			Command: []string{shell, "-c", in.Command}, Dir: w.Dir, Env: shellEnv(),
			Timeout: time.Duration(min(in.Timeout, 1e9) * float64(time.Second)),
		}
		if !in.Background {
			spec.Silence = w.Host.Silence()
		}
		defer w.buffers.command(in.Background)()
		if confined.plan != nil {
			return confined.run(ctx, call, spec)
		}
		return w.runShell(ctx, call, w.Runners, spec)
	}}, nil
}

// shellEnv leaves nothing to wait for a person, and no cd to go astray.
func shellEnv() []string {
	return append(redact.Environ(), "PATH="+loginpath.Get(), "CDPATH=", "TERM=dumb", "NO_COLOR=1",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0")
}

func (w *Workspace) runShell(ctx context.Context, call tool.Call, runners *runner.Pool, spec runner.Spec) (tool.Result, error) {
	if err := ctx.Err(); err != nil {
		return tool.Result{}, err
	}
	call.Accept(session.Handle{Source: ShellSource, TaskID: call.ID(), Portable: true})
	run, err := runners.Start(runFolder(w.Folder, call.ID()), spec)
	if err != nil {
		return tool.Result{}, fmt.Errorf("the command did not run: %w", err)
	}
	result, err := followShell(ctx, call, run)
	if err == nil && fits(session.TextOf(result.Content)) {
		w.Sweep(call.ID())
	}
	runners.Warm() // commands come in runs
	return result, err
}

// Sweep removes the folders of commands whose whole output is in the log, once
// their results are on disk. It adds the calls given to those.
func (w *Workspace) Sweep(spent ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spent = append(slices.DeleteFunc(w.spent, func(call string) bool {
		return w.Host.ResultStored(call) && os.RemoveAll(runFolder(w.Folder, call)) == nil
	}), spent...)
}
