package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A call is one running tool call, and the target of the server's messages about it.
type call struct {
	client   *Client
	ctx      context.Context
	toolCall tool.Call
	progress progressMerger
	timeout  idleTimer
	// asking counts the server's requests that are being answered.
	asking atomic.Int64
}

// newCall returns a call that gets the server's messages until done is called.
func (s *Client) newCall(ctx context.Context, toolCall tool.Call) (c *call, done func()) {
	c = &call{client: s, ctx: ctx, toolCall: toolCall, progress: progressMerger{toolCall: toolCall}}
	return c, s.router.Add(toolCall.ID(), c)
}

// Progress implements [callReceiver].
func (c *call) Progress(done, total float64, message string) {
	c.timeout.restart()
	c.progress.notified(done, total, message)
}

// callParams are those of tools/call, prompts/get and resources/read.
type callParams struct {
	Name      string          `json:"name,omitempty"`
	URI       string          `json:"uri,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Task      *taskHint       `json:"task,omitempty"`
	// These answer a round in which the server asked for input.
	Responses map[string]json.RawMessage `json:"inputResponses,omitempty"`
	State     json.RawMessage            `json:"requestState,omitempty"`
}

type taskHint struct {
	TTL int64 `json:"ttl,omitempty"`
}

func (c *call) run(ctx context.Context, l ToolInfo, input json.RawMessage) (tool.Result, error) {
	conn, reply, err := c.onConnection(ctx, func(conn *dial.Conn) (json.RawMessage, error) { return c.callTool(ctx, conn, l, input) })
	if err != nil {
		return tool.Result{}, err
	}
	first, dialect, isTask := task.Created(reply)
	if !isTask {
		return parseResult(reply)
	}
	c.toolCall.Accept(c.client.handle(first.ID, dialect, conn))
	return c.follow(ctx, first.ID, dialect, conn, first)
}

// onConnection connects and sends a request. It sends it a second time only if the first cannot have run.
func (c *call) onConnection(ctx context.Context, send func(*dial.Conn) (json.RawMessage, error)) (conn *dial.Conn, reply json.RawMessage, err error) {
	name := c.client.entry.Name
	done, err := c.client.supervisor.Admit()
	if err != nil {
		return nil, nil, err
	}
	defer func() { done(err) }()
	for range 2 {
		if conn, err = c.client.supervisor.Connect(ctx); err != nil {
			return nil, nil, fmt.Errorf("the call was not sent, because MCP server %q is not available: %w", name, err)
		}
		reply, err = send(conn)
		if !errors.Is(err, dial.ErrNotDelivered) {
			break
		}
	}
	if dial.IsTransportFailure(err) && !dial.IsPermanent(err) && !errors.Is(err, errTimedOut) && ctx.Err() == nil {
		err = fmt.Errorf("lost contact with MCP server %q during the call, so its outcome is unknown: %w", name, conn.Explain(err))
	}
	return conn, reply, err
}

func (c *call) callTool(ctx context.Context, conn *dial.Conn, l ToolInfo, input json.RawMessage) (json.RawMessage, error) {
	r, params := dial.Request{Method: "tools/call", Name: l.Name, Tool: l.ForHeaders()}, callParams{Name: l.Name, Arguments: input}
	supported := conn.Capabilities().Tasks != nil && (l.Execution.TaskSupport == "optional" || l.Execution.TaskSupport == "required")
	if mode := c.client.entry.TasksMode; !conn.Modern() && (mode == config.TasksAlways || mode != config.TasksNever && supported) {
		params.Task = &taskHint{TTL: c.client.opts.Timing().TTL.Milliseconds()}
	}
	reply, err := c.rounds(ctx, conn, r, params)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.MethodNotFound && params.Task != nil && !supported {
		params.Task = nil // this is how a server refuses to run a tool as a task
		return c.rounds(ctx, conn, r, params)
	}
	return reply, err
}

// maxRounds gives up on a server that never stops asking for input.
const maxRounds = 10

// rounds sends a request, and resends it with the answers for as long as the server asks for input.
func (c *call) rounds(ctx context.Context, conn *dial.Conn, r dial.Request, params callParams) (json.RawMessage, error) {
	for range maxRounds {
		reply, err := c.exchange(ctx, conn, r, params)
		var round struct {
			Type     string                  `json:"resultType"`
			Requests map[string]task.Request `json:"inputRequests"`
			State    json.RawMessage         `json:"requestState"`
		}
		if err != nil || !conn.Modern() || json.Unmarshal(reply, &round) != nil || round.Type != "input_required" {
			return reply, withURLsToVisit(err)
		}
		params.Responses, params.State = map[string]json.RawMessage{}, round.State
		for key, asked := range round.Requests {
			if params.Responses[key], err = c.Answer(ctx, key, asked); err != nil {
				return nil, dial.Permanent(fmt.Errorf("the server's %s was not answered: %w", asked.Method, err))
			}
		}
	}
	return nil, dial.Permanent(fmt.Errorf("the server still asks for input after %d rounds", maxRounds))
}

// withURLsToVisit adds to a legacy server's error the URLs that the user must visit first.
func withURLsToVisit(err error) error {
	const visitRequired = -32042
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == visitRequired {
		return fmt.Errorf("%w; ask the user to visit these first: %s", err, refusal.Data)
	}
	return err
}

// A progressMerger merges a call's two sources of progress: its task's status, and its progress
// notifications. The newer message wins.
type progressMerger struct {
	toolCall tool.Call
	mu       sync.Mutex
	now      session.Progress
	// begun is set by the first status, which may arrive after a newer notification.
	begun bool
}

func (m *progressMerger) status(state session.TaskState, message string, count task.Count) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.begun || m.now.Message == "" {
		m.now.Message = message
	}
	if count != (task.Count{}) {
		m.now.Done, m.now.Total = count.Done, count.Total
	}
	m.now.State, m.begun = state, true
	m.toolCall.Report(m.now)
}

func (m *progressMerger) notified(done, total float64, message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.Done, m.now.Total, m.now.Message = done, total, cmp.Or(message, m.now.Message)
	m.toolCall.Report(m.now)
}
