package coding

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// ShellSource marks the handles of shell commands.
const ShellSource = "shell"

func runFolder(sessionFolder, call string) string { return filepath.Join(sessionFolder, "runs", call) }

// Reattach returns the function that follows a command of the session whose folder this is.
func Reattach(sessionFolder string, h session.Handle) tool.Func {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		run := runner.Attach(runFolder(sessionFolder, h.TaskID))
		if status := run.Poll(); status.Exit == nil {
			call.Report(shellProgress(status))
		}
		return followShell(ctx, call, run)
	}
}

func followShell(ctx context.Context, call tool.Call, run *runner.Run) (tool.Result, error) {
	live := newLiveOutput(call, run)
	status, err := run.Wait(ctx, func(status runner.Status) {
		live.advance(status)
		call.Report(shellProgress(status))
	})
	if err != nil {
		if !errors.Is(context.Cause(ctx), tool.ErrDetached) {
			if failed := run.End(ctx); failed != nil {
				return tool.Result{}, fmt.Errorf("the command could not be stopped: %w", failed)
			}
		}
		return tool.Result{}, err
	}
	live.advance(status)
	text := strings.TrimRight(run.Output(status, maxBytes), "\n")
	if status.Exit.Code != 0 || text == "" {
		text = strings.TrimLeft(fmt.Sprintf("%s\n[%s]", text, status.Exit), "\n")
	}
	result := tool.Result{Content: session.Plain(text), IsError: status.Exit.Code != 0, WholeIn: run.LogPath()}
	if status.Exit.Code >= 0 {
		result.ExitCode = &status.Exit.Code
	}
	if status.Size > runner.MaxLog {
		result.WholeIn += fmt.Sprintf(" (its first %d MiB)", runner.MaxLog>>20)
	}
	return result, nil
}

func shellProgress(status runner.Status) session.Progress {
	output := string(status.Tail)
	trimmed := strings.TrimSpace(output)
	return session.Progress{Output: output, Message: trimmed[strings.LastIndexAny(trimmed, "\r\n")+1:]}
}
