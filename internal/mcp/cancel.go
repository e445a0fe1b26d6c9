package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// cancelPatience is how long belay goes on trying after it has reported a failure.
const cancelPatience = time.Hour

// cancel sends tasks/cancel, and frees the task's connection. It waits through a
// short outage, and after a longer one tries on in the background.
func (c *call) cancel() error {
	err := c.sendCancel(cancelTimeout)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	// InvalidParams means that the task has ended or is gone, which is as good.
	if err == nil || refused && refusal.Code == jsonrpc.InvalidParams {
		c.bind(nil)
		return nil
	}
	text := fmt.Sprintf("MCP server %q did not confirm the cancellation, so task %q may still run there: %v", c.server.entry.Name, c.taskID, err)
	if !refused && c.server.background(func() { _ = c.sendCancel(cancelPatience); c.bind(nil) }) {
		text += "; belay tries on for up to an hour, if the session stays open"
	} else {
		c.bind(nil)
	}
	return errors.New(text)
}

func (c *call) sendCancel(patience time.Duration) (last error) {
	ctx, stop := context.WithTimeout(c.server.set.life, patience)
	defer stop()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, time.Minute
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		once, stop := context.WithTimeout(ctx, cancelTimeout)
		defer stop()
		_, last = c.Request(once, "tasks/cancel", task.Params{TaskID: c.taskID})
		if _, refused := errors.AsType[*jsonrpc.Error](last); refused || errors.Is(last, errClosed) {
			return struct{}{}, nil
		}
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return last
}
