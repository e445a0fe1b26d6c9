package coding

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Shell makes the tool that runs commands, and follows those that outlive a process.
type Shell struct {
	session     Session
	dir, folder string
	runners     *runner.Pool
	sandbox     *sandbox.Session
	changes     *undo.Commands
	runs        *runFolders
}

// Sweep removes the folders of ended commands that hold nothing worth keeping.
func (s *Shell) Sweep() { s.runs.sweep() }

type shellInput struct {
	Command                       string
	Timeout                       float64
	Slow, Background, Interactive bool
	WakeOn                        string   `json:"wake_on"`
	Outside                       bool     `json:"outside_sandbox"`
	Access                        []string `json:"sandbox_access"`
}

func (in shellInput) check() error {
	switch {
	case strings.TrimSpace(in.Command) == "":
		return errors.New("the command is empty")
	case in.Timeout < 0:
		return errors.New("the timeout is negative; give seconds, or leave it out")
	case in.Interactive && runtime.GOOS == "windows":
		return errors.New("belay cannot give a command a terminal on Windows; pipe the input to it")
	}
	_, err := compileWakeOn(in.WakeOn)
	return err
}

// endless reports whether the command may never end by itself.
func (in shellInput) endless() bool { return in.Background || in.Interactive }

// A command is one call of the shell tool.
type command struct {
	shellInput
	shell *Shell
	// script is Command as it was parsed, and program what runs it.
	script   permission.Script
	program  string
	confined sandboxing
}

func (s *Shell) tool() tool.Tool {
	return typed.Tool[shellInput]{
		Name: ShellTool, Page: description("shell"),
		Display: func(in shellInput) session.Display {
			return session.Display{Title: in.Command, Activity: session.Executing, Dir: s.dir}
		},
		Prepare: func(ctx context.Context, in shellInput) (tool.Action, error) {
			c := command{shellInput: in, shell: s, script: permission.ParseScript(in.Command)}
			err := c.prepare(ctx)
			return tool.Action{
				Needs: c.confined.needs, Run: c.run, ReadOnly: c.script.ChangesNothing(), Slow: in.Slow || in.endless(),
				Unawaited: in.endless() && in.WakeOn == "" && !in.Slow, // a turn waits for the first match of wake_on
			}, err
		},
		Resume: s.resume,
	}.Build()
}

func (c *command) prepare(ctx context.Context) (err error) {
	if err := c.check(); err != nil {
		return err
	}
	if (c.script.Runs(PatchTool) || c.script.Runs("applypatch")) && c.script.Mentions("*** Begin Patch") {
		return errors.New("nothing ran, since apply_patch is a tool and no program; call it with the patch as its input, and run the rest afterwards")
	}
	if c.program, err = loginpath.Shell(c.shell.dir); err != nil {
		return err
	}
	if c.confined, err = c.shell.confine(ctx, c.shellInput, c.script); err == nil && c.confined.confinement == nil {
		c.shell.runners.Warm() // while the user is asked
	}
	return err
}

func (c *command) run(ctx context.Context, call tool.Call) (tool.Result, error) {
	s := c.shell
	env, warnings := s.environment(c.script)
	args, variables := loginpath.ScriptArgs(paths.ThisSystem, c.Command)
	spec := runner.Spec{
		Command: append([]string{c.program}, args...), Dir: s.dir, Env: append(env, variables...), Terminal: c.Interactive, Linger: true, Watch: c.WakeOn,
		Timeout: time.Duration(min(c.Timeout, 1e9) * float64(time.Second)),
	}
	if !c.endless() && c.WakeOn == "" && c.Timeout == 0 {
		spec.Silence = s.session.Silence()
	}
	start := func(runners *runner.Pool, spec runner.Spec, note noter) (tool.Result, error) {
		return c.start(ctx, call, runners, spec, note.followedBy(warnings))
	}
	if !c.endless() && !c.script.ChangesNothing() {
		defer s.sandbox.ExcludeChanges()()
	}
	if c.confined.confinement != nil {
		return s.runConfined(ctx, call, c.confined, spec, start)
	}
	return start(s.runners, spec, noNote)
}

func (c *command) handle(call string) session.Handle {
	h := session.Handle{TaskID: call, Portable: true}
	detail := commandDetail{WakeOn: c.WakeOn}
	if c.Interactive {
		detail.Typing = c.confined.needs
	}
	if c.WakeOn != "" || c.Interactive {
		h.Detail, _ = json.Marshal(detail) // strings cannot fail
	}
	return h
}

func (c *command) start(ctx context.Context, call tool.Call, runners *runner.Pool, spec runner.Spec, note noter) (tool.Result, error) {
	tracked := c.shell.tracked(call.ID(), c.shellInput, c.script)
	tracked.Unasked = c.confined.reliesOnUndo
	var accepting sync.WaitGroup // it waits for the disk, while the project is read
	accepting.Go(func() { call.Accept(c.handle(call.ID())) })
	end, err := c.shell.changes.Begin(ctx, tracked)
	accepting.Wait()
	if err != nil {
		return tool.Result{}, err
	}
	defer end()
	run, err := runners.Start(runFolder(c.shell.folder, call.ID()), spec)
	if err != nil {
		return tool.Result{}, fmt.Errorf("the command did not run: %w", err)
	}
	defer c.shell.publishPorts(call.ID(), c.shellInput)()
	c.shell.runs.sweep() // while the command runs, so that no one waits for it
	result, disposable, err := followShell(ctx, call, run, c.WakeOn, note)
	if disposable {
		c.shell.runs.sweep(call.ID())
	}
	runners.Warm() // another command is likely to follow
	return result, err
}

func (s *Shell) tracked(call string, in shellInput, script permission.Script) undo.Command {
	return undo.Command{Call: call, Script: script, Dir: s.dir, Run: runFolder(s.folder, call), Endless: in.endless() && !in.Slow}
}

// resume follows a command that an earlier process started, and tracks its changes again.
func (s *Shell) resume(h tool.Handle, in shellInput) (tool.Func, error) {
	script := permission.ParseScript(in.Command)
	tracked := s.tracked(h.TaskID, in, script)
	return s.changes.Resume(tracked, h.Started, func(ctx context.Context, call tool.Call) (tool.Result, error) {
		defer s.publishPorts(h.TaskID, in)()
		return s.supervise(ctx, h.TaskID, s.storedReview(h.TaskID), func(note noter) (tool.Result, error) {
			return followAttached(ctx, call, s.folder, h.Handle, note.followedBy(s.warningsFor(script)))
		})
	}), nil
}
