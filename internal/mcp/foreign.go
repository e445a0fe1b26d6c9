package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
)

// This file holds the requests about tasks that belay need not have started.

// ListTasks returns the tasks that a server lists.
func (s *Set) ListTasks(ctx context.Context, server string) (tasks []session.Task, err error) {
	err = s.with(ctx, server, func(ctx context.Context, c *conn) error {
		found, err := list[task.Status](ctx, c, "tasks/list", "tasks")
		for _, status := range found {
			tasks = append(tasks, foreign(server, status))
		}
		return err
	})
	return tasks, err
}

// GetTask returns a task's status.
func (s *Set) GetTask(ctx context.Context, server, id string) (session.Task, error) {
	var status task.Status
	err := s.ask(ctx, server, request{method: "tasks/get", params: task.Params{TaskID: id}, name: id}, &status)
	return foreign(server, status), err
}

// CancelTask cancels a task.
func (s *Set) CancelTask(ctx context.Context, server, id string) error {
	return s.ask(ctx, server, request{method: "tasks/cancel", params: task.Params{TaskID: id}, name: id}, &struct{}{})
}

// ask sends one request to a server by its name, and decodes the result.
func (s *Set) ask(ctx context.Context, server string, r request, result any) error {
	return s.with(ctx, server, func(ctx context.Context, c *conn) error {
		reply, err := c.send(ctx, r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.method, err)
		}
		return json.Unmarshal(reply, result)
	})
}

func (s *Set) with(ctx context.Context, server string, use func(context.Context, *conn) error) error {
	srv := s.serverFor(server, nil)
	if srv == nil {
		return fmt.Errorf("there is no MCP server %q in the settings", server)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	c, err := srv.connect(ctx)
	if err == nil {
		err = use(ctx, c)
	}
	if err != nil {
		return fmt.Errorf("MCP server %q: %w", server, err)
	}
	return nil
}

func foreign(server string, status task.Status) session.Task {
	// A time that cannot be read is left out.
	started, _ := time.Parse(time.RFC3339, status.Created)
	updated, _ := time.Parse(time.RFC3339, status.Updated)
	return session.Task{
		Title: server, Handle: session.Handle{Source: Source, Server: server, TaskID: status.ID}, Started: started, Updated: updated,
		Progress: session.Progress{State: status.State, Message: status.Message},
	}
}
