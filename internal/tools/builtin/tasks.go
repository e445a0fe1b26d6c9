package builtin

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed pages/tasks.md
var tasksPage string

type tasksInput struct {
	Action  string          `json:"action"`
	ID      string          `json:"id"`
	Seconds uint32          `json:"seconds"`
	Reply   json.RawMessage `json:"reply"`
}

// A TasksTool lets the model list, read, wait for, cancel and answer tasks.
type TasksTool struct {
	Journal *journal.Journal
	Tasks   *calls.Tasks
	// MaxWait returns how long the model may wait, and whether there is such a limit.
	MaxWait func() (time.Duration, bool)
}

// Build returns the tool.
func (t TasksTool) Build() tool.Tool {
	return typed.Tool[tasksInput]{
		Name: "tasks", Page: tasksPage,
		Display: func(in tasksInput) session.Display {
			return session.Display{Title: strings.TrimSpace("Tasks: " + in.Action + " " + in.ID), Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in tasksInput) (tool.Action, error) {
			return tool.Action{Foreground: true, Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				text, err := t.run(ctx, in)
				return tool.Text(text), err
			}}, nil
		},
	}.Build()
}

func (t TasksTool) run(ctx context.Context, in tasksInput) (string, error) {
	if in.Action == "list" {
		tasks, err := t.Tasks.List(ctx)
		if len(tasks) == 0 {
			return "There are no tasks.", err
		}
		return view.TaskTable(tasks, time.Now(), false), err
	}
	task, err := t.Tasks.Find(ctx, in.ID)
	if err != nil {
		return "", err
	}
	switch in.Action {
	case "output":
		return view.TaskDetail(task, time.Now()), nil
	case "wait":
		return t.wait(ctx, task.ID, time.Duration(cmp.Or(in.Seconds, 600))*time.Second)
	case "cancel", "answer", "decline":
		reply := string(in.Reply) // models send the object itself as often as its text
		_ = json.Unmarshal(in.Reply, &reply)
		return t.Tasks.Control(ctx, task, in.Action, reply, "you asked for it")
	}
	return "", fmt.Errorf("there is no action %q: use list, output, wait, cancel, answer or decline", in.Action)
}

// wait leaves the result to the history, which delivers it exactly once.
func (t TasksTool) wait(ctx context.Context, id string, limit time.Duration) (string, error) {
	var advice string
	if most, limited := t.MaxWait(); limited {
		limit, advice = min(limit, most), " Do not wait again: end your reply, and its result comes in a later message."
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var ended bool
	_ = t.Journal.Await(waiting, func(tx *journal.Tx) bool {
		c := tx.State.Call(id)
		ended = c == nil
		return ended || len(c.Relayed) > 0 || tx.State.Unread
	})
	if ended {
		return fmt.Sprintf("Task %s has ended. Its result is in a task-result message.", id), nil
	}
	return fmt.Sprintf("Task %s is still running.%s", id, advice), ctx.Err()
}
