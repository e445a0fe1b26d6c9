package coding

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

const (
	// maxTyped is the most that one call types. A terminal takes no longer line.
	maxTyped = 4000
	// Typing returns when the command has answered and then been quiet for typingQuiet,
	// or after typingWait.
	typingQuiet, typingWait = 400 * time.Millisecond, 3 * time.Second
)

// Typing returns the action that types into the terminal of a running command. It needs
// what running that command needs.
func (s *Shell) Typing(task session.Task, text string) (tool.Action, error) {
	needs := detailOf(task.Handle).Typing
	switch {
	case task.Handle.Source != ShellTool || needs == nil:
		return tool.Action{}, fmt.Errorf("task %s has no terminal; only a command that was started with interactive has", task.ID)
	case len(text) > maxTyped:
		return tool.Action{}, fmt.Errorf("the text is longer than %d bytes; write it to a file, or type it in parts", maxTyped)
	}
	keys := strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	// The command may be a shell, and the text one that the user has denied, or wants to be asked about.
	verdict := s.session.Policy().Judge(asCommands(keys)...)
	if verdict.Refusal != nil {
		return tool.Action{}, verdict.Refusal
	}
	for _, reason := range verdict.Reasons {
		if reason.Kind == session.ReasonGuard {
			needs = append(needs, tool.Need{Access: permission.Confirm, Target: reason.Text})
		}
	}
	if last, _ := utf8.DecodeLastRuneInString(keys); !unicode.IsControl(last) && !strings.HasPrefix(keys, "\x1b") {
		keys += "\r"
	}
	return tool.Action{Needs: needs, Foreground: true, Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		return tool.Result{}, typeAndWait(ctx, runner.Attach(runFolder(s.folder, task.Handle.TaskID)), keys)
	}}, nil
}

// asCommands returns what a shell may make of keys. It runs each line as that comes,
// although the whole may not parse, and a key such as Ctrl-C starts a new one.
func asCommands(keys string) []tool.Need {
	needs := []tool.Need{{Access: tool.Execute, Target: strings.ReplaceAll(keys, "\r", "\n")}}
	for line := range strings.FieldsFuncSeq(keys, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		needs = append(needs, tool.Need{Access: tool.Execute, Target: line})
	}
	return needs
}

func typeAndWait(ctx context.Context, run *runner.Run, keys string) error {
	before := run.Peek().Size
	if err := run.Type(keys); err != nil {
		return fmt.Errorf("nothing was typed: %w", err)
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.Now().Add(typingWait)
	enough := time.AfterFunc(typingWait, cancel)
	defer enough.Stop()
	_, _ = run.Wait(waiting, func(status runner.Status) {
		if status.Size > before {
			enough.Reset(min(typingQuiet, time.Until(deadline)))
		}
	})
	return ctx.Err()
}
