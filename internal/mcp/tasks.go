package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
)

// This file holds the requests about any task on a server, whether or not belay started it.

// Client returns the client of the server with this name.
func (s *Set) Client(server string) (*Client, error) {
	if srv := s.serverFor(server, nil); srv != nil {
		return srv, nil
	}
	return nil, fmt.Errorf("there is no MCP server %q in the settings", server)
}

// ListTasks returns the tasks that the server lists.
func (s *Client) ListTasks(ctx context.Context) (tasks []session.Task, err error) {
	err = s.withConn(ctx, func(ctx context.Context, conn *dial.Conn) error {
		found, err := listAll[task.Status](ctx, s.catalog, conn, "tasks/list", "tasks")
		if err != nil && conn.Modern() {
			found, err = s.listOverLegacy(ctx, err)
		}
		for _, status := range found {
			tasks = append(tasks, taskOf(s.entry.Name, status))
		}
		return err
	})
	return tasks, err
}

// listOverLegacy is for a server that speaks both protocols, as the job server does: only the legacy one
// has tasks/list. refusal is the modern protocol's error.
func (s *Client) listOverLegacy(ctx context.Context, refusal error) ([]task.Status, error) {
	noList := fmt.Errorf("it does not list its tasks, so ask for one by its ID: %w", refusal)
	old, err := s.dialer.OpenLegacy(ctx)
	if err != nil {
		return nil, noList
	}
	defer old.End()
	if old.Capabilities().Tasks == nil {
		return nil, noList
	}
	return listAll[task.Status](ctx, s.catalog, old, "tasks/list", "tasks")
}

// GetTask returns a task's status.
func (s *Client) GetTask(ctx context.Context, id string) (session.Task, error) {
	reply, err := s.askAboutTask(ctx, "tasks/get", id)
	if err != nil {
		return session.Task{}, err
	}
	status, err := task.ParseStatus(reply)
	return taskOf(s.entry.Name, status), err
}

// CancelTask cancels a task.
func (s *Client) CancelTask(ctx context.Context, id string) error {
	_, err := s.askAboutTask(ctx, "tasks/cancel", id)
	return err
}

func (s *Client) askAboutTask(ctx context.Context, method, id string) (reply json.RawMessage, err error) {
	err = s.withConn(ctx, func(ctx context.Context, conn *dial.Conn) (err error) {
		reply, err = conn.Send(ctx, dial.Request{Method: method, Params: task.Params{TaskID: id}, Name: id})
		if err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		return nil
	})
	return reply, err
}

// taskRequestTimeout bounds connecting and asking together.
const taskRequestTimeout = time.Minute

func (s *Client) withConn(ctx context.Context, use func(context.Context, *dial.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, taskRequestTimeout)
	defer cancel()
	conn, err := s.supervisor.Connect(ctx)
	if err == nil {
		err = use(ctx, conn)
	}
	if err != nil {
		return fmt.Errorf("MCP server %q: %w", s.entry.Name, err)
	}
	return nil
}

func taskOf(server string, status task.Status) session.Task {
	// A time that cannot be read is left out.
	started, _ := time.Parse(time.RFC3339, status.Created)
	updated, _ := time.Parse(time.RFC3339, status.Updated)
	return session.Task{
		Title: server, Handle: session.Handle{Source: Source, Server: server, TaskID: status.ID}, Started: started, Updated: updated,
		Progress: session.Progress{State: status.State, Message: status.Message},
	}
}
