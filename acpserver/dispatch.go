package acpserver

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/panics"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
)

// ACP's own error codes.
const (
	authRequired     = -32000
	notFound         = -32002
	requestCancelled = -32800
)

// An outcome is what a handler makes of a request.
type outcome struct {
	result any
	// later, if set, waits for the result. The session's next request does not wait for it.
	later func() (any, error)
	// after runs once the reply is on its way.
	after func()
}

// A handler's ctx ends if the editor cancels the request.
type handler func(ctx context.Context, c *conn, params json.RawMessage) (outcome, error)

func takes[P any](handle func(*conn, context.Context, P) (outcome, error)) handler {
	return func(ctx context.Context, c *conn, raw json.RawMessage) (outcome, error) {
		params, err := jsonrpc.DecodeParams[P](raw)
		if err != nil {
			return outcome{}, err
		}
		return handle(c, ctx, params)
	}
}

// methods returns the methods of a version.
func methods(v2 bool) map[string]handler {
	m := map[string]handler{
		acp.AgentMethodSessionNew:             takes((*conn).newSession),
		acp.AgentMethodSessionResume:          takes((*conn).resumeSession),
		acp.AgentMethodSessionList:            takes((*conn).listSessions),
		acp.AgentMethodSessionClose:           takes((*conn).closeSession),
		acp.AgentMethodSessionDelete:          takes((*conn).deleteSession),
		acp.AgentMethodSessionCancel:          takes((*conn).cancel),
		acp.AgentMethodSessionSetConfigOption: takes((*conn).setOption),
		"session/fork":                        takes((*conn).forkSession),
		"_session/steering":                   takes((*conn).steer),
	}
	if v2 {
		m["auth/login"], m["auth/logout"] = takes((*conn).authenticate), takes((*conn).logout)
		m[acp.AgentMethodSessionPrompt], m["tool_call/cancel"] = takes((*conn).submit), takes((*conn).cancelCall)
	} else {
		m[acp.AgentMethodAuthenticate], m["logout"] = takes((*conn).authenticate), takes((*conn).logout)
		m[acp.AgentMethodSessionPrompt], m[acp.AgentMethodSessionLoad] = takes((*conn).prompt), takes((*conn).loadSession)
		m[acp.AgentMethodSessionSetMode] = takes((*conn).setMode)
	}
	return m
}

// target is the params of any request about one session.
type target struct {
	SessionID string `json:"sessionId"`
}

// An incoming is a request or notification, and the way back.
type incoming struct {
	jsonrpc.Message
	respond responder
}

// receive runs on the goroutine that reads, and waits for no session.
func (c *conn) receive(line jsonrpc.Line, respond responder) {
	m := incoming{line.Message, respond}
	switch {
	case line.Batch != nil && c.can.v2:
		c.receiveBatch(line.Batch)
	case line.Fault != nil:
		respond(jsonrpc.Response(m.ID, nil, line.Fault), nil)
	case m.IsResponse():
		c.passAnswer(m.Message)
	case m.Method == acp.AgentMethodInitialize:
		result, err := c.initialize(m.Params)
		c.reply(m, outcome{result: result}, err)
	case c.methods == nil:
		c.reply(m, outcome{}, jsonrpc.Errorf(jsonrpc.InvalidRequest, "%s came before initialize", m.Method))
	case m.Method == "$/cancel_request":
		p, _ := jsonrpc.DecodeParams[struct {
			ID json.RawMessage `json:"requestId"`
		}](m.Params) // then there is no such request
		c.endRequest(p.ID)
		c.reply(m, outcome{}, nil)
	case !m.IsNotification() && c.swamped():
		c.reply(m, outcome{}, jsonrpc.ErrSwamped)
	default:
		c.enqueue(m)
	}
}

func (c *conn) swamped() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.requests) >= jsonrpc.MaxOpen
}

// endRequest ends a request's context, if it has not been answered.
func (c *conn) endRequest(id json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.requests[string(id)]; cancel != nil {
		cancel()
		delete(c.requests, string(id))
	}
}

// enqueue makes the messages about one session take effect in the order in
// which they came, so that a cancel cannot overtake its prompt.
func (c *conn) enqueue(m incoming) {
	about, _ := jsonrpc.DecodeParams[target](m.Params) // the handler reports bad params
	mine := make(chan struct{})
	ctx := c.life
	c.mu.Lock()
	if !m.IsNotification() {
		ctx, c.requests[string(m.ID)] = context.WithCancel(ctx)
	}
	before := c.lanes[about.SessionID]
	c.lanes[about.SessionID] = mine
	c.mu.Unlock()
	c.dispatching.Go(func() {
		if before != nil {
			c.unblock(m.Method, about.SessionID)
			<-before
		}
		c.handle(ctx, m)
		close(mine)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.lanes[about.SessionID] == mine {
			delete(c.lanes, about.SessionID)
		}
	})
}

// unblock cancels ahead of a message that is about to. A prompt before it may be
// waiting for just the work that it would end, such as a compaction.
func (c *conn) unblock(method, sessionID string) {
	switch method {
	case acp.AgentMethodSessionCancel, acp.AgentMethodSessionClose, acp.AgentMethodSessionDelete:
		if s, err := c.session(sessionID); err == nil {
			s.Cancel()
		}
	}
}

func (c *conn) handle(ctx context.Context, m incoming) {
	o, err := c.call(ctx, m)
	if err == nil && o.later != nil {
		c.replying.Go(func() {
			result, err := o.later()
			c.reply(m, outcome{result: result}, err)
		})
		return
	}
	c.reply(m, o, err)
}

func (c *conn) call(ctx context.Context, m incoming) (o outcome, err error) {
	defer panics.Catch(func(bug error) { err = bug }, slog.String("method", m.Method))
	if err := ctx.Err(); err != nil {
		return o, err
	}
	if handle := c.methods[m.Method]; handle != nil {
		return handle(ctx, c, m.Params)
	}
	return o, jsonrpc.Errorf(jsonrpc.MethodNotFound, "belay has no method %q", m.Method)
}

func (c *conn) reply(m incoming, o outcome, err error) {
	if m.IsNotification() {
		return
	}
	if c.endRequest(m.ID); err != nil {
		about, _ := jsonrpc.DecodeParams[target](m.Params)
		if m.Method == acp.AgentMethodSessionPrompt {
			c.explainMissingKey(about.SessionID, err)
		}
		err = wireError(about, err)
	} else if o.result == nil {
		o.result = struct{}{}
	}
	m.respond(jsonrpc.Response(m.ID, o.result, err), o.after)
}

func wireError(about target, err error) *jsonrpc.Error {
	e := &jsonrpc.Error{Code: jsonrpc.InternalError, Message: redact.String(err.Error())}
	switch {
	case errors.As(err, &e):
	case errors.Is(err, agent.ErrNotFound), errors.Is(err, agent.ErrClosed):
		e.Code = notFound
		e.Data, _ = json.Marshal(about)
	case errors.Is(err, agent.ErrInvalid):
		e.Code = jsonrpc.InvalidParams
	case errors.Is(err, context.Canceled):
		e.Code = requestCancelled
	case errors.Is(err, agent.ErrNoKey):
		e.Code = authRequired
	}
	return e
}
