package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/jsonrpc"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/tool"
)

// A call is one running tool call, and the target of the server's messages about it.
type call struct {
	server *server
	link   tool.Call
	gauge  gauge

	// These are guarded by server.mu.
	taskID   string
	follower *task.Follower
	// listening counts the open requests on which the server may ask something.
	listening int

	// binding guards the connection that the call's task is followed on.
	binding sync.Mutex
	bound   *conn
	unwatch func()
}

func (s *server) track(link tool.Call) *call {
	c := &call{server: s, link: link, gauge: gauge{link: link}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[link.ID()] = c
	return c
}

func (c *call) untrack() {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, c.link.ID())
	delete(s.tasks, c.taskID)
	s.stopIfUnused()
}

type callParams struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Task      *taskHint       `json:"task,omitempty"`
}

type taskHint struct {
	TTL int64 `json:"ttl,omitempty"`
}

func (c *call) run(ctx context.Context, l listing, input json.RawMessage) (tool.Result, error) {
	on, reply, err := c.start(ctx, l, input)
	if errors.Is(err, transport.ErrSessionTerminated) {
		// A server that does not know the session has not run the call.
		on, reply, err = c.start(ctx, l, input)
	}
	if err != nil {
		return tool.Result{}, err
	}
	first, dialect, isTask := task.Created(reply)
	if !isTask {
		return parseResult(reply)
	}
	c.link.Accept(c.server.handle(first.ID, dialect, on))
	return c.follow(ctx, first.ID, dialect, on, first)
}

func (c *call) start(ctx context.Context, l listing, input json.RawMessage) (*conn, json.RawMessage, error) {
	on, err := c.server.connect(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("the call was not sent, because MCP server %q is not available: %w", c.server.entry.Name, err)
	}
	params := callParams{Name: l.Name, Arguments: input}
	supported := on.caps.Tasks != nil && (l.Execution.TaskSupport == "optional" || l.Execution.TaskSupport == "required")
	if mode := c.server.entry.TasksMode; !on.modern() && (mode == config.TasksAlways || mode != config.TasksNever && supported) {
		params.Task = &taskHint{TTL: c.server.set.host.Timing().TTL.Milliseconds()}
	}
	reply, err := c.exchange(ctx, on, params)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	if refused && refusal.Code == jsonrpc.MethodNotFound && params.Task != nil && !supported {
		params.Task = nil // this is how a server refuses to run a tool as a task
		reply, err = c.exchange(ctx, on, params)
		_, refused = errors.AsType[*jsonrpc.Error](err)
	}
	if err != nil && !refused && ctx.Err() == nil {
		err = fmt.Errorf("lost contact with MCP server %q during the call, so its outcome is unknown: %w", c.server.entry.Name, on.explain(err))
	}
	return on, reply, err
}

const (
	// A call that is given up may be about to become a task, whose id is needed
	// to cancel or store it. So the reply is awaited until the call is this old:
	// long if a task was asked for, briefly if the server may choose one.
	askedTaskWait  = 30 * time.Second
	chosenTaskWait = time.Second
	// cancelTimeout bounds telling a server of a cancellation.
	cancelTimeout = 10 * time.Second
)

// exchange sends tools/call. It returns a task's handle even if ctx ended meanwhile.
func (c *call) exchange(ctx context.Context, on *conn, params callParams) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var wait time.Duration
	if params.Task != nil {
		wait = askedTaskWait
	} else if on.hasExtension() && c.server.entry.TasksMode != config.TasksNever {
		wait = chosenTaskWait
	}
	sending, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	deadline := time.Now().Add(wait)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(time.Until(deadline)):
			giveUp()
		case <-sending.Done():
		}
	})()

	r := request{id: newRequestID(), method: "tools/call", params: params, name: params.Name, progress: c.link.ID()}
	reply, err := c.converse(sending, on, r)
	if err == nil || ctx.Err() == nil {
		return reply, err
	}
	if sending.Err() != nil {
		telling, cancel := context.WithTimeout(on.life, cancelTimeout)
		defer cancel()
		_ = on.withdraw(telling, r.id) // a server may ignore it anyway
	}
	return nil, ctx.Err()
}

// converse sends a request during which the server may put questions to the user.
func (c *call) converse(ctx context.Context, on *conn, r request) (json.RawMessage, error) {
	listen := func(n int) {
		c.server.mu.Lock()
		defer c.server.mu.Unlock()
		c.listening += n
	}
	listen(+1)
	defer listen(-1)
	return on.send(context.WithValue(ctx, callKey{}, c), r)
}
