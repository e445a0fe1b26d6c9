package coding

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// ShellTool is the name of the tool that runs commands, and so the source of their handles.
const ShellTool = "shell"

// A commandDetail is what a command's handle holds. It is a stored format.
type commandDetail struct {
	WakeOn string `json:"wakeOn,omitempty"`
	// Typing is what typing into its terminal needs. It is empty if it has none.
	Typing []tool.Need `json:"typing,omitempty"`
}

func detailOf(h session.Handle) (d commandDetail) {
	_ = json.Unmarshal(h.Detail, &d) // most commands have none
	return d
}

// FollowCommand returns the function that follows a command of the session whose folder this is.
func FollowCommand(sessionFolder string, h session.Handle) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		return followAttached(ctx, call, sessionFolder, h, noNote)
	}
}

func followAttached(ctx context.Context, call tool.Call, sessionFolder string, h session.Handle, note noter) (tool.Result, error) {
	run := runner.Attach(runFolder(sessionFolder, h.TaskID))
	if status := run.Poll(); status.Exit == nil {
		call.Report(shellProgress(status))
	}
	result, _, err := followShell(ctx, call, run, detailOf(h).WakeOn, note)
	return result, err
}

// followShell also reports whether the run's folder is of no more use.
func followShell(ctx context.Context, call tool.Call, run *runner.Run, wakeOn string, note noter) (result tool.Result, disposable bool, err error) {
	defer run.Leave()
	stream := call.Stream(func(from int64) (string, int64) {
		status := run.Peek()
		return shortOutput(run, status, from, maxPiece), status.Size
	})
	live, watch := liveOutput{call: call, run: run}, newWatcher(stream, run, wakeOn)
	status, err := run.Wait(ctx, func(status runner.Status) {
		live.advance(status)
		watch.advance(status)
		call.Report(shellProgress(status))
	})
	watch.stop()
	if err != nil && !errors.Is(context.Cause(ctx), tool.ErrDetached) {
		status, err = stopShell(ctx, run)
	}
	if err != nil {
		return tool.Result{}, false, err
	}
	live.advance(status)
	output := renderOutput(run, status, 0)
	text := withExit(output, status.Exit)
	noted := note(text, status.Exit.Code != 0)
	text += noted
	disposable = fits(text) && !status.Exit.MayHaveOrphans() && status.Size <= 2*maxRendered
	stream.End(func(from int64) string {
		disposable = false // a piece may have named the log
		return withExit(shortOutput(run, status, from, maxBytes), status.Exit) + noted
	})
	result = tool.Result{Content: session.Plain(text), IsError: status.Exit.Code != 0, WholeIn: logName(run, status), Lost: status.Exit.Lost}
	if status.Exit.Note == "" { // else it says why the command was stopped
		result.Note = strings.TrimPrefix(strings.TrimLeft(text, "\n"), strings.TrimLeft(output, "\n"))
	} else {
		result.Note = noted
	}
	if status.Exit.Code >= 0 {
		result.ExitCode = &status.Exit.Code
	}
	return result, disposable, nil
}

// stopShell ends the command of a cancelled call. It returns a status, and no error, if
// the command had exited by itself: one that is stopped has no exit code.
func stopShell(ctx context.Context, run *runner.Run) (runner.Status, error) {
	if run.Peek().Exit == nil {
		if err := run.End(ctx); err != nil {
			return runner.Status{}, fmt.Errorf("the command could not be stopped: %w", err)
		}
	} else {
		_ = run.Stop() // for what it has left running; its result matters more
	}
	if status := run.Peek(); status.Exit != nil && status.Exit.Code >= 0 {
		return status, nil
	}
	return runner.Status{}, ctx.Err()
}

func shellProgress(status runner.Status) session.Progress {
	output := plaintext.RenderTerminal(status.Tail)
	trimmed := strings.TrimSpace(output)
	return session.Progress{Output: output, Message: trimmed[strings.LastIndexByte(trimmed, '\n')+1:]}
}

// maxBurst is the most output that is shown for one reading of a command's
// status. It is more than a terminal's scrollback usually holds.
const maxBurst = 512 << 10

// liveOutput shows the user each byte of a command's output once.
type liveOutput struct {
	call   tool.Call
	run    *runner.Run
	offset int64
}

func (l *liveOutput) advance(status runner.Status) {
	l.call.Print(l.run.Since(status, l.offset, maxBurst))
	l.offset = status.Size
	if exit := status.Exit; exit != nil && exit.Note != "" {
		l.call.Print([]byte("\n["+exit.Note+"]\n"), 0)
	}
}
