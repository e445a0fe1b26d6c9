package acpserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/jsonrpc"
	"github.com/belay/belay/internal/redact"
)

// ACP's own error codes.
const (
	authRequired = -32000
	notFound     = -32002
)

// An outcome is what a handler makes of a request.
type outcome struct {
	result any
	// later, if set, waits for the result. The session's next request does not wait for it.
	later func() (any, error)
	// after runs once the reply is on its way.
	after func()
}

type handler func(c *conn, params json.RawMessage) (outcome, error)

func takes[P any](handle func(*conn, P) (outcome, error)) handler {
	return func(c *conn, raw json.RawMessage) (outcome, error) {
		params, err := jsonrpc.DecodeParams[P](raw)
		if err != nil {
			return outcome{}, err
		}
		return handle(c, params)
	}
}

var handlers = map[string]handler{
	acp.AgentMethodInitialize:             takes((*conn).initialize),
	acp.AgentMethodAuthenticate:           takes((*conn).authenticate),
	acp.AgentMethodSessionNew:             takes((*conn).newSession),
	acp.AgentMethodSessionLoad:            takes((*conn).loadSession),
	acp.AgentMethodSessionResume:          takes((*conn).resumeSession),
	acp.AgentMethodSessionList:            takes((*conn).listSessions),
	acp.AgentMethodSessionClose:           takes((*conn).closeSession),
	acp.AgentMethodSessionDelete:          takes((*conn).deleteSession),
	acp.AgentMethodSessionPrompt:          takes((*conn).prompt),
	acp.AgentMethodSessionCancel:          takes((*conn).cancel),
	acp.AgentMethodSessionSetConfigOption: takes((*conn).setOption),
	acp.AgentMethodSessionSetMode:         takes((*conn).setMode),
}

// target is the params of any request about one session.
type target struct {
	SessionID string `json:"sessionId"`
}

// receive runs on the goroutine that reads, and waits for no session.
func (c *conn) receive(line jsonrpc.Line) {
	m := line.Message
	switch {
	case line.Fault != nil:
		c.out.Send(jsonrpc.Response(m.ID, nil, line.Fault))
	case m.IsResponse():
		c.passAnswer(m)
	case m.Method == acp.AgentMethodInitialize:
		c.handle(m)
	case !c.initialized:
		c.reply(m, nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, "%s came before initialize", m.Method))
	default:
		c.enqueue(m)
	}
}

// enqueue makes the messages about one session take effect in the order in
// which they came, so that a cancel cannot overtake its prompt.
func (c *conn) enqueue(m jsonrpc.Message) {
	about, _ := jsonrpc.DecodeParams[target](m.Params) // the handler reports bad params
	mine := make(chan struct{})
	c.mu.Lock()
	before := c.lanes[about.SessionID]
	c.lanes[about.SessionID] = mine
	c.mu.Unlock()
	c.dispatching.Go(func() {
		if before != nil {
			<-before
		}
		c.handle(m)
		close(mine)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.lanes[about.SessionID] == mine {
			delete(c.lanes, about.SessionID)
		}
	})
}

func (c *conn) handle(m jsonrpc.Message) {
	o, err := c.call(m)
	if err == nil && o.later != nil {
		c.replying.Go(func() {
			result, err := o.later()
			c.reply(m, result, err)
		})
		return
	}
	c.reply(m, o.result, err)
	if o.after != nil {
		o.after()
	}
}

func (c *conn) call(m jsonrpc.Message) (o outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic", "method", m.Method, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("belay has a bug (its log has the stack): %v", cause)
		}
	}()
	if handle := handlers[m.Method]; handle != nil {
		return handle(c, m.Params)
	}
	return o, jsonrpc.Errorf(jsonrpc.MethodNotFound, "belay has no method %q", m.Method)
}

func (c *conn) reply(m jsonrpc.Message, result any, err error) {
	if m.IsNotification() {
		return
	}
	if err != nil {
		err = wireError(m, err)
	} else if result == nil {
		result = struct{}{}
	}
	c.out.Send(jsonrpc.Response(m.ID, result, err))
}

func wireError(m jsonrpc.Message, err error) *jsonrpc.Error {
	e := &jsonrpc.Error{Code: jsonrpc.InternalError, Message: redact.String(err.Error())}
	switch {
	case errors.As(err, &e):
	case errors.Is(err, agent.ErrNotFound), errors.Is(err, agent.ErrClosed):
		about, _ := jsonrpc.DecodeParams[target](m.Params)
		e.Code = notFound
		e.Data, _ = json.Marshal(about)
	case errors.Is(err, agent.ErrInvalid):
		e.Code = jsonrpc.InvalidParams
	case errors.Is(err, agent.ErrNoKey):
		e.Code = authRequired
	}
	return e
}
