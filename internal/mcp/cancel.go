package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// cancelRetryLimit is how long belay keeps retrying a cancellation after it has reported the failure.
const cancelRetryLimit = time.Hour

// cancel sends tasks/cancel, and frees the task's connection. It waits through a short outage, and after a
// longer one keeps retrying in the background.
//
// It returns the task's result if the task had ended first.
func (t *remoteTask) cancel() (*tool.Result, error) {
	err := t.sendCancel(cancelTimeout)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	var result *tool.Result
	if err == nil || refused {
		result = t.collect()
	}
	// InvalidParams means that the task has ended or is gone, which counts as cancelled.
	if err == nil || result != nil || refused && refusal.Code == jsonrpc.InvalidParams {
		t.bind(nil)
		return result, nil
	}
	text := fmt.Sprintf("MCP server %q did not confirm the cancellation, so task %q may still run there: %v", t.client.entry.Name, t.id, err)
	retry := func() {
		_ = t.sendCancel(cancelRetryLimit) // the failure has been reported
		t.bind(nil)
	}
	if !refused && t.client.work.TryGo(retry) {
		text += "; belay tries on for up to an hour, if the session stays open"
	} else {
		t.bind(nil)
	}
	return nil, errors.New(text)
}

// collect returns the task's result, or nil unless it has completed or failed. The reply to a cancellation
// does not say which: the extension's is empty either way.
func (t *remoteTask) collect() *tool.Result {
	ctx, stop := context.WithTimeout(t.client.work.Context(), cancelTimeout)
	defer stop()
	result, err := outcome(task.Collect(ctx, t.id, t.dialect, t))
	if errors.Is(err, task.ErrUnfinished) {
		return nil
	}
	if err != nil {
		result = tool.Result{Content: session.Plain(redact.String(err.Error())), IsError: true}
	}
	return &result
}

func (t *remoteTask) sendCancel(limit time.Duration) (last error) {
	ctx, stop := context.WithTimeout(t.client.work.Context(), limit)
	defer stop()
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = 100*time.Millisecond, time.Minute
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		once, stop := context.WithTimeout(ctx, cancelTimeout)
		defer stop()
		_, last = t.Request(once, "tasks/cancel", task.Params{TaskID: t.id})
		if _, refused := errors.AsType[*jsonrpc.Error](last); refused || errors.Is(last, dial.ErrClosed) {
			return struct{}{}, nil
		}
		return struct{}{}, last
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(0))
	return last
}
