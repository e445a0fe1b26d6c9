package coding

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/process/sandbox"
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

func (w *Workspace) prepareShell(_ context.Context, in shellInput) (tool.Action, error) {
	if strings.TrimSpace(in.Command) == "" {
		return tool.Action{}, errors.New("the command is empty")
	}
	// Permissions are judged by bash's grammar, which sh's is close to.
	shell, err := loginpath.Find("bash", w.Dir, "")
	if err != nil {
		shell, err = loginpath.Find("sh", w.Dir, "")
		if err != nil {
			return tool.Action{}, errors.New("neither bash nor sh is on PATH; on Windows, Git for Windows has one")
		}
	}
	if in.Timeout < 0 {
		return tool.Action{}, errors.New("the timeout is negative; give seconds, or leave it out")
	}
	w.Runners.Warm() // while the user is asked
	policy := w.Host.Policy()
	confined := policy.Mode == permission.Auto && sandbox.Supported().Files && !in.Outside
	need := tool.Need{Access: tool.Execute, Target: in.Command}
	if confined {
		need.Access = permission.ExecuteConfined
	}
	return tool.Action{Needs: []tool.Need{need}, Unawaited: in.Background, Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
		spec := runner.Spec{
			Command: []string{shell, "-c", in.Command}, Dir: w.Dir, Env: shellEnv(),
			Timeout: time.Duration(min(in.Timeout, 1e9) * float64(time.Second)),
		}
		if !in.Background {
			spec.Silence = w.Host.Silence()
		}
		if confined {
			temp := filepath.Join(w.Folder, "tmp")
			if err := os.MkdirAll(temp, 0o700); err != nil {
				return tool.Result{}, err
			}
			spec.Writable, spec.Env = sandbox.Writable(append(slices.Clone(policy.Roots), temp), policy.Own), append(spec.Env, "TMPDIR="+temp)
		}
		defer w.buffers.command(in.Background)()
		return w.runShell(ctx, call, spec)
	}}, nil
}

// shellEnv leaves nothing to wait for a person, and no cd to go astray.
func shellEnv() []string {
	return append(redact.Environ(), "PATH="+loginpath.Get(), "CDPATH=", "TERM=dumb", "NO_COLOR=1",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0")
}

// blocked matches what programs say when Landlock stops them.
var blocked = regexp.MustCompile(`(?i)permission denied|not permitted|EACCES|could(n't| not) connect|failed to connect`)

func (w *Workspace) runShell(ctx context.Context, call tool.Call, spec runner.Spec) (tool.Result, error) {
	if err := ctx.Err(); err != nil {
		return tool.Result{}, err
	}
	call.Accept(session.Handle{Source: ShellSource, TaskID: call.ID(), Portable: true})
	run, err := w.Runners.Start(runFolder(w.Folder, call.ID()), spec)
	if err != nil {
		return tool.Result{}, fmt.Errorf("the command did not run: %w", err)
	}
	result, err := followShell(ctx, call, run)
	text := session.TextOf(result.Content)
	if err == nil && spec.Writable != nil && blocked.MatchString(text) {
		result.Content = session.Plain(text + "\n[It ran in a sandbox that writes only to the project, temp and build caches, and has no TCP. " +
			"If that stopped it, call it again with outside_sandbox, and the user is asked.]")
	}
	if err == nil && fits(session.TextOf(result.Content)) {
		w.Sweep(call.ID())
	}
	w.Runners.Warm() // commands come in runs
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
