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

// maxTaskPages ends a list that never does.
const maxTaskPages = 1000

// ListTasks returns the tasks that a server lists.
func (s *Set) ListTasks(ctx context.Context, server string) ([]session.Task, error) {
	var tasks []session.Task
	cursor := ""
	for range maxTaskPages {
		var page struct {
			Tasks []task.Status `json:"tasks"`
			Next  string        `json:"nextCursor"`
		}
		if err := s.ask(ctx, server, request{method: "tasks/list", params: pageParams{cursor}}, &page); err != nil {
			return nil, err
		}
		for _, status := range page.Tasks {
			tasks = append(tasks, foreign(server, status))
		}
		if page.Next == "" || page.Next == cursor {
			break
		}
		cursor = page.Next
	}
	return tasks, nil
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
	srv := s.serverFor(server, nil)
	if srv == nil {
		return fmt.Errorf("there is no MCP server %q in the settings", server)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var reply json.RawMessage
	c, err := srv.connect(ctx)
	if err == nil {
		reply, err = c.send(ctx, r)
	}
	if err == nil {
		err = json.Unmarshal(reply, result)
	}
	if err != nil {
		return fmt.Errorf("%s on MCP server %q: %w", r.method, server, err)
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
