package mcp

import (
	"context"
	"time"

	"github.com/belay/belay/session"
)

// A Task is a call that keeps running on its server.
type Task struct {
	ID      string
	State   session.TaskState
	Message string
	// Created and Updated are zero if the server's times cannot be read.
	Created, Updated time.Time
}

func taskOf(t session.Task) Task {
	return Task{ID: t.Handle.TaskID, State: t.State, Message: t.Message, Created: t.Started, Updated: t.Updated}
}

// Tasks returns the tasks that the server lists. Only protocol version 2025-11-25
// has such a list; a server that speaks nothing but the extension refuses.
func (c *Client) Tasks(ctx context.Context) ([]Task, error) {
	found, err := c.server.ListTasks(ctx)
	var tasks []Task
	for _, t := range found {
		tasks = append(tasks, taskOf(t))
	}
	return tasks, err
}

// Task returns a task's status. Another client may have started it.
func (c *Client) Task(ctx context.Context, id string) (Task, error) {
	t, err := c.server.GetTask(ctx, id)
	return taskOf(t), err
}

// CancelTask asks the server to stop a task. A [Client.Call] that follows it then fails.
func (c *Client) CancelTask(ctx context.Context, id string) error {
	return c.server.CancelTask(ctx, id)
}
