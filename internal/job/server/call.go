package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// cancelTimeout bounds cancelling a job whose request has already ended.
const cancelTimeout = 30 * time.Second

type listedTool struct {
	Name        string             `json:"name"`
	Description string             `json:"description,omitempty"`
	Schema      json.RawMessage    `json:"inputSchema"`
	Annotations mcp.ToolAnnotation `json:"annotations,omitzero"`
	Execution   mcp.ToolExecution  `json:"execution,omitzero"`
}

func (r *request) listTools(context.Context) (any, error) {
	tools := []listedTool{}
	for _, tool := range r.backend.Tools() {
		listed := listedTool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}
		if tool.ReadOnly {
			listed.Annotations.ReadOnlyHint = new(true)
		}
		switch {
		case r.coreTasks() && tool.TaskOnly:
			listed.Execution.TaskSupport = mcp.TaskSupportRequired
		case r.coreTasks() && tool.Async:
			listed.Execution.TaskSupport = mcp.TaskSupportOptional
		}
		tools = append(tools, listed)
	}
	return struct {
		cacheable
		Tools []listedTool `json:"tools"`
	}{r.uncached(), tools}, nil
}

type callParams struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Task      *struct {
		TTL float64 `json:"ttl"`
	} `json:"task"`
	Responses responses `json:"inputResponses"`
	// State names the job of a plain call that was interrupted by a question.
	State string `json:"requestState"`
}

func (r *request) callTool(ctx context.Context) (any, error) {
	params, err := jsonrpc.DecodeParams[callParams](r.params)
	if err != nil {
		return nil, err
	}
	tools := r.backend.Tools()
	i := slices.IndexFunc(tools, func(t job.Tool) bool { return t.Name == params.Name })
	if i < 0 {
		return nil, fmt.Errorf("%w: %q", job.ErrNoTool, params.Name)
	}
	tool := tools[i]
	async := tool.Async || tool.TaskOnly
	submission := job.Request{Principal: r.principal, Tool: tool.Name, Arguments: params.Arguments}
	if len(submission.Arguments) == 0 || string(submission.Arguments) == "null" {
		submission.Arguments = json.RawMessage("{}")
	}

	switch {
	case r.coreTasks() && params.Task != nil && !async:
		return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "%s does not run as a task: call it without the task param", tool.Name)
	case r.coreTasks() && params.Task != nil:
		return r.createCore(ctx, submission, params.Task.TTL)
	case tool.TaskOnly && !r.modern():
		return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "%s runs only as a task: call it with the task param of protocol version %s", tool.Name, mcp.ProtocolVersion20251125)
	case tool.TaskOnly && !r.extensionTasks():
		return nil, needsExtension(tool.Name)
	case r.modern() && params.State != "":
		return r.awaitResult(params.State), r.backend.Answer(ctx, r.principal, params.State, params.Responses.answers())
	}

	submission.ID = r.plainCallID(ctx)
	t, err := r.submit(ctx, submission, params.Responses)
	switch missing, _ := errors.AsType[*job.MissingError](err); {
	case missing != nil && len(params.Responses) == 0 && r.canAskInRounds(missing.Questions):
		return r.anotherRound(missing.Questions, ""), nil
	case errors.Is(err, job.ErrArguments): // a result, so that a model reads it and tries again
		return toolResult{envelope: r.complete(), Content: []block.Block{block.Text(err.Error())}, IsError: true}, nil
	case err != nil:
		return nil, err
	case async && r.extensionTasks():
		return r.createExtension(t, tool.AsyncAfter), nil
	}
	return r.awaitResult(t.ID), nil
}

// submit takes the arguments that are missing from the user's answers.
func (r *request) submit(ctx context.Context, submission job.Request, given responses) (job.Task, error) {
	t, err := r.backend.Submit(ctx, submission)
	missing, ok := errors.AsType[*job.MissingError](err)
	if !ok || len(given) == 0 {
		return t, err
	}
	arguments, err := jsonrpc.DecodeParams[map[string]json.RawMessage](submission.Arguments)
	if err != nil {
		return t, err
	}
	for name := range missing.Questions {
		if value := given[name].field(name); value != nil {
			arguments[name] = value
		}
	}
	if submission.Arguments, err = json.Marshal(arguments); err != nil {
		return t, err
	}
	return r.backend.Submit(ctx, submission)
}

// awaitResult waits for a job on behalf of a client that gets no task.
func (r *request) awaitResult(id string) wait {
	return func(ctx context.Context) (any, error) {
		defer r.cancelIfWithdrawn(ctx, id)
		t, err := r.awaitEnd(ctx, id, r.reporter, resultMeta{})
		switch {
		case err != nil:
			return nil, err
		case t.State == session.InputRequired:
			return r.anotherRound(t.Questions, id), nil
		}
		return r.outcome(t)
	}
}

// awaitEnd passes on a job's progress and questions until it ends, or has
// questions that a modern client must get as the result of its call.
func (r *request) awaitEnd(ctx context.Context, id string, progress *reporter, meta resultMeta) (job.Task, error) {
	asking := r.newQuestioner(id, meta)
	defer asking.end()
	for t, err := range watch(ctx, r.backend, r.principal, id) {
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return t, err
		}
		progress.report(r.send, t, meta)
		if t.State.Ended() || t.State == session.InputRequired && r.canAskInRounds(t.Questions) {
			return t, nil
		}
		asking.update(ctx, t.Questions)
	}
	return job.Task{}, fmt.Errorf("the server stopped waiting before the job had ended: see %s", logURI(id))
}

func (r *request) cancelIfWithdrawn(ctx context.Context, id string) {
	if !withdrawn(ctx) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	err := job.RetryWhileUnavailable(ctx, func() error {
		_, _, err := r.backend.Cancel(ctx, r.principal, id)
		return err
	})
	if err != nil {
		slog.Warn("the job of a cancelled call runs on", "task", id, "error", err)
	}
}
