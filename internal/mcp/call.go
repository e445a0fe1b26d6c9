package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/tool"
)

// A call is one running tool call, and the target of the server's messages about it.
type call struct {
	server *server
	ctx    context.Context
	link   tool.Call
	gauge  gauge
	clock  clock
	// asking counts the server's requests that are being answered.
	asking atomic.Int64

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

func (s *server) track(ctx context.Context, link tool.Call) *call {
	c := &call{server: s, ctx: ctx, link: link, gauge: gauge{link: link}}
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

func (c *call) run(ctx context.Context, l listing, input json.RawMessage) (tool.Result, error) {
	on, reply, err := c.onConnection(ctx, func(on *conn) (json.RawMessage, error) { return c.callTool(ctx, on, l, input) })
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

// onConnection sends a new request, and sends it again only if it cannot have run.
func (c *call) onConnection(ctx context.Context, send func(*conn) (json.RawMessage, error)) (on *conn, reply json.RawMessage, err error) {
	name := c.server.entry.Name
	done, err := c.server.admit()
	if err != nil {
		return nil, nil, err
	}
	defer func() { done(err) }()
	for range 2 {
		if on, err = c.server.connect(ctx); err != nil {
			return nil, nil, fmt.Errorf("the call was not sent, because MCP server %q is not available: %w", name, err)
		}
		// A 404 also ends the resuming of a reply's stream, and by then the call has run.
		if reply, err = send(on); !errors.Is(err, transport.ErrSessionTerminated) || strings.Contains(err.Error(), "resume") {
			break
		}
	}
	_, final := errors.AsType[hopeless](err)
	if isTransportFailure(err) && !final && !errors.Is(err, errSilent) && ctx.Err() == nil {
		err = fmt.Errorf("lost contact with MCP server %q during the call, so its outcome is unknown: %w", name, on.explain(err))
	}
	return on, reply, err
}

func (c *call) callTool(ctx context.Context, on *conn, l listing, input json.RawMessage) (json.RawMessage, error) {
	r, params := request{method: "tools/call", name: l.Name, tool: l.forHeaders()}, callParams{Name: l.Name, Arguments: input}
	supported := on.caps.Tasks != nil && (l.Execution.TaskSupport == "optional" || l.Execution.TaskSupport == "required")
	if mode := c.server.entry.TasksMode; !on.modern() && (mode == config.TasksAlways || mode != config.TasksNever && supported) {
		params.Task = &taskHint{TTL: c.server.set.host.Timing().TTL.Milliseconds()}
	}
	reply, err := c.rounds(ctx, on, r, params)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.MethodNotFound && params.Task != nil && !supported {
		params.Task = nil // this is how a server refuses to run a tool as a task
		return c.rounds(ctx, on, r, params)
	}
	return reply, err
}

// maxRounds ends a server that never stops asking.
const maxRounds = 10

// rounds sends a request, and again with the answers for as long as the server asks for input.
func (c *call) rounds(ctx context.Context, on *conn, r request, params callParams) (json.RawMessage, error) {
	for range maxRounds {
		reply, err := c.exchange(ctx, on, r, params)
		var round struct {
			Type     string                  `json:"resultType"`
			Requests map[string]task.Request `json:"inputRequests"`
			State    json.RawMessage         `json:"requestState"`
		}
		if err != nil || !on.modern() || json.Unmarshal(reply, &round) != nil || round.Type != "input_required" {
			return reply, withPages(err)
		}
		params.Responses, params.State = map[string]json.RawMessage{}, round.State
		for key, asked := range round.Requests {
			if params.Responses[key], err = c.Answer(ctx, key, asked); err != nil {
				return nil, hopeless{fmt.Errorf("the server's %s was not answered: %w", asked.Method, err)}
			}
		}
	}
	return nil, hopeless{fmt.Errorf("the server still asks for input after %d rounds", maxRounds)}
}

// withPages adds to an old-era refusal the pages that the user must visit first.
func withPages(err error) error {
	const visitRequired = -32042
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == visitRequired {
		return fmt.Errorf("%w; ask the user to visit these first: %s", err, refusal.Data)
	}
	return err
}
