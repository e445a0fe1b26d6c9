package agent

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed tools/tasks.md
var tasksPage string

type tasksInput struct {
	Action  string          `json:"action"`
	ID      string          `json:"id"`
	Seconds uint32          `json:"seconds"`
	Reply   json.RawMessage `json:"reply"`
}

func (s *Session) tasksTool() tool.Tool {
	return typed.Tool[tasksInput]{
		Name: "tasks", Page: tasksPage,
		Display: func(in tasksInput) session.Display {
			return session.Display{Title: strings.TrimSpace("Tasks: " + in.Action + " " + in.ID), Activity: session.Thinking}
		},
		Prepare: func(_ context.Context, in tasksInput) (tool.Action, error) {
			return tool.Action{Foreground: true, Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				text, err := s.manageTasks(ctx, in)
				return tool.Text(text), err
			}}, nil
		},
	}.Build()
}

func (s *Session) manageTasks(ctx context.Context, in tasksInput) (string, error) {
	if in.Action == "list" {
		tasks, err := s.tasks(ctx)
		if len(tasks) == 0 {
			return "There are no tasks.", err
		}
		return view.TaskTable(tasks, time.Now(), false), err
	}
	task, err := s.task(ctx, in.ID)
	if err != nil {
		return "", err
	}
	switch in.Action {
	case "output":
		return view.TaskDetail(task, time.Now()), nil
	case "wait":
		return s.waitForTask(ctx, task.ID, time.Duration(cmp.Or(in.Seconds, 600))*time.Second)
	case "cancel", "answer", "decline":
		reply := string(in.Reply) // models send the object itself as often as its text
		_ = json.Unmarshal(in.Reply, &reply)
		return s.control(ctx, task, in.Action, reply, "you asked for it")
	}
	return "", fmt.Errorf("there is no action %q: use list, output, wait, cancel, answer or decline", in.Action)
}

// waitForTask leaves the result to the history, which delivers it exactly once.
func (s *Session) waitForTask(ctx context.Context, id string, limit time.Duration) (string, error) {
	var advice string
	s.locked(func() {
		if s.wakes() && s.front.WakesIsGuess { // the user cannot write while the turn waits
			limit, advice = min(limit, s.settings.Tasks.YieldAfter), " Do not wait again: end your reply, and its result comes in a later message."
		}
	})
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var ended bool
	_ = s.await(waiting, func() bool {
		c := s.state.Call(id)
		ended = c == nil
		return ended || len(c.Relayed) > 0 || s.state.Unread
	})
	if ended {
		return fmt.Sprintf("Task %s has ended. Its result is in a task-result message.", id), nil
	}
	return fmt.Sprintf("Task %s is still running.%s", id, advice), ctx.Err()
}
