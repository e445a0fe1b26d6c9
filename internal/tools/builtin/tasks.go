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
	"github.com/belay/belay/internal/journal/fold"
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
	Text    string          `json:"text"`
	Reply   json.RawMessage `json:"reply"`
}

// A TasksTool lets the model list, read, wait for, type into, cancel and answer tasks.
type TasksTool struct {
	Journal *journal.Journal
	Tasks   *calls.Tasks
	// MaxWait returns how long the model may wait, and whether there is such a limit.
	MaxWait func() (time.Duration, bool)
	// Typing returns the action that types into a running task's terminal.
	Typing func(task session.Task, text string) (tool.Action, error)
}

// TypedText returns what a call types into a command's terminal, if it does that.
func TypedText(call session.ToolCall) (text string, types bool) {
	var in tasksInput
	types = call.Name == tasksTool && json.Unmarshal([]byte(call.Input), &in) == nil && in.Action == "input"
	return in.Text, types
}

const tasksTool = "tasks"

// Build returns the tool.
func (t TasksTool) Build() tool.Tool {
	return typed.Tool[tasksInput]{
		Name: tasksTool, Page: tasksPage,
		Display: func(in tasksInput) session.Display {
			if in.Action == "input" {
				return session.Display{Title: fmt.Sprintf("Type %q into task %s", in.Text, in.ID)}
			}
			return session.Display{Title: strings.TrimSpace("Tasks: " + in.Action + " " + in.ID), Activity: session.Thinking}
		},
		Prepare: func(ctx context.Context, in tasksInput) (tool.Action, error) {
			if in.Action == "input" {
				return t.prepareInput(ctx, in)
			}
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
		return t.output(task), nil
	case "wait":
		return t.wait(ctx, task.ID, time.Duration(cmp.Or(in.Seconds, 600))*time.Second)
	case "cancel", "answer", "decline":
		reply := string(in.Reply) // models send the object itself as often as its text
		_ = json.Unmarshal(in.Reply, &reply)
		return t.Tasks.Control(ctx, task, in.Action, reply, "you asked for it")
	}
	return "", fmt.Errorf("there is no action %q: use list, output, wait, input, cancel, answer or decline", in.Action)
}

// open returns a copy of a call as it stands, and false if it has ended.
func (t TasksTool) open(id string) (call fold.OpenCall, isOpen bool) {
	t.Journal.Update(func(tx *journal.Tx) {
		if c := tx.State.Call(id); c != nil {
			call, isOpen = *c, true
		}
	})
	return call, isOpen
}

func (t TasksTool) prepareInput(ctx context.Context, in tasksInput) (tool.Action, error) {
	task, err := t.Tasks.Find(ctx, in.ID)
	if err != nil {
		return tool.Action{}, err
	}
	call, isOpen := t.open(task.ID)
	if !isOpen {
		return tool.Action{}, fmt.Errorf("task %s has ended, so nothing was typed", task.ID)
	}
	task.Handle = call.Handle
	action, err := t.Typing(task, in.Text)
	typeIn := action.Run
	action.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		if _, err := typeIn(ctx, call); err != nil {
			return tool.Result{}, err
		}
		unread, _ := t.Tasks.Unread(task.ID)
		return tool.Text(cmp.Or(unread, "Typed. What it prints next comes with its result, or by the action output.")), nil
	}
	return action, err
}

// output repeats nothing that the model has, or is about to get.
func (t TasksTool) output(task session.Task) string {
	if unread, isCommand := t.Tasks.Unread(task.ID); isCommand {
		task.Message, task.Output = "", cmp.Or(unread, "(no new output)")
	} else if journal.Get(t.Journal, func(tx *journal.Tx) bool { return tx.History.ResultWaits(task.ID) }) {
		task.Message, task.Output = "", "Its result is in a task-result message."
	}
	return view.TaskDetail(task, time.Now())
}

// wait does not return the result: the history delivers that, exactly once.
func (t TasksTool) wait(ctx context.Context, id string, limit time.Duration) (string, error) {
	var advice string
	if most, limited := t.MaxWait(); limited {
		limit, advice = min(limit, most), " Do not wait again: end your reply, and its result comes in a later message."
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	before, _ := t.open(id)
	var ended, matched bool
	_ = t.Journal.Await(waiting, func(tx *journal.Tx) bool {
		c := tx.State.Call(id)
		ended, matched = c == nil, c != nil && c.Matches > before.Matches
		return ended || matched || len(c.Relayed) > 0 || tx.State.Unread
	})
	if matched {
		return fmt.Sprintf("A line of task %s has matched. It is in a task-output message.", id), nil
	}
	if ended {
		return fmt.Sprintf("Task %s has ended. Its result is in a task-result message.", id), nil
	}
	return fmt.Sprintf("Task %s is still running.%s", id, advice), ctx.Err()
}
