// Package job has the types that the job server's parts share: package server, which speaks MCP, and
// package queue, which stores and runs tasks.
package job

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// A Tool is a job as clients see it.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	ReadOnly          bool
	// Async lets a call become a task, once it has run for AsyncAfter.
	Async      bool
	AsyncAfter time.Duration
	// TaskOnly refuses clients that do not ask for tasks.
	TaskOnly bool
}

// A Request asks for a job to be run.
type Request struct {
	// ID is the task's. It must be new, and valid as a folder name. If it is empty, one is generated.
	ID string
	// Principal is who asks. It is empty on stdio, and on HTTP without tokens.
	Principal string
	Tool      string
	Arguments json.RawMessage
	// TTL is what the client asked for, or zero.
	TTL time.Duration
}

// QueuedMessage is what people read about a task that waits for a worker. Code reads [Task.Queued].
const QueuedMessage = "queued"

// A Task is one run of a job. MCP has no state for queued, so a queued task's State is working.
type Task struct {
	ID string `json:"-"`
	// Queued is set while it waits for a worker. A store keeps it in a column, not in the JSON.
	Queued bool `json:"-"`
	// Progress has no Output. A failed task's Message is its error.
	session.Progress
	Created      time.Time     `json:"created"`
	Updated      time.Time     `json:"updated"`
	TTL          time.Duration `json:"ttl"`
	PollInterval time.Duration `json:"pollInterval"`
	// Questions are open while the state is input_required, by their keys.
	Questions map[string]session.Question `json:"questions,omitempty"`
	// Result is set once the task is completed.
	Result *Result `json:"result,omitempty"`
}

// A Result is a job's output.
type Result struct {
	Content []session.Part `json:"content"`
	IsError bool           `json:"isError,omitempty"`
	// ExitCode is set for a command, which also has a log.
	ExitCode *int `json:"exitCode,omitempty"`
}

// These are the reasons for refusing a request. An error that wraps one gives details.
var (
	// ErrNoTask is the same for a task that never existed, has expired or belongs to another principal.
	ErrNoTask    = errors.New("task not found")
	ErrNoTool    = errors.New("no such tool")
	ErrArguments = errors.New("invalid arguments")
	ErrFull      = errors.New("the queue is full")
	// ErrUnavailable is temporary, and the request can be retried.
	ErrUnavailable = errors.New("the job server cannot reach its database; try again in a moment")
)

// RetryPause is the time between attempts at a store that fails.
const RetryPause = time.Second

// RetryWhileUnavailable calls try until it returns anything but [ErrUnavailable], or ctx ends.
func RetryWhileUnavailable(ctx context.Context, try func() error) error {
	return lifetime.Retry(ctx, RetryPause, func(err error) bool { return errors.Is(err, ErrUnavailable) }, try)
}

// A MissingError refuses a request that lacks arguments which the user, rather
// than the model, is meant to give. It wraps [ErrArguments].
type MissingError struct {
	// Questions are by argument. Each form has one field, of the argument's name.
	Questions map[string]session.Question
	Err       error
}

func (e *MissingError) Error() string { return e.Err.Error() }

func (e *MissingError) Unwrap() error { return e.Err }
