package acpserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A conn takes one editor's messages to their handlers, in order, and answers them.
//
// It does not use the SDK's Connection, which closes on a long line and drops
// the messages that come just before the end.
type conn struct {
	editor    *editor
	handlers  *handlers
	hostLinks *hostLinks
	// life is the connection's context. It outlasts every request, as sessions do.
	life context.Context
	stop context.CancelFunc

	open  jsonrpc.Requests
	order sequencer
	// replying counts the requests that have taken effect, and wait for their result.
	replying sync.WaitGroup
}

func newConn(ctx context.Context, registry *engine.Registry, out io.Writer) *conn {
	c := new(conn)
	c.editor = newEditor(newStallWatch(out, c.setStalled))
	c.handlers = &handlers{registry: registry, editor: c.editor, sessions: newSessionTable()}
	c.editor.inHost = registry.IsHost()
	c.hostLinks = &hostLinks{editor: c.editor, registry: registry, byID: map[string]*hostLink{}}
	c.life, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	return c
}

// An incoming is a request or notification from the editor, with the means to answer it.
type incoming struct {
	jsonrpc.Message
	respond jsonrpc.Responder
	// untrack is set for a request that the editor can cancel.
	untrack func()
}

// receive runs on the goroutine that reads, so it must not wait for a session.
func (c *conn) receive(message jsonrpc.Message, respond jsonrpc.Responder) {
	m := incoming{Message: message, respond: respond}
	switch {
	case m.IsResponse():
		c.editor.requests.Resolve(message)
	case m.Method == acp.AgentMethodInitialize:
		result, err := c.initialize(m.Params)
		c.reply(m, handlerResult{result: result}, err)
	case !c.editor.initialized():
		c.reply(m, handlerResult{}, jsonrpc.Errorf(jsonrpc.InvalidRequest, "%s came before initialize", m.Method))
	case m.Method == jsonrpc.CancelMethod:
		p, _ := jsonrpc.DecodeParams[jsonrpc.CancelParams](m.Params) // then there is no such request
		c.open.Cancel(p.ID, nil)
		c.reply(m, handlerResult{}, nil)
	default:
		c.enqueue(m)
	}
}

// enqueue makes the messages about one session take effect in the order in
// which they came, so that a cancel cannot overtake its prompt.
func (c *conn) enqueue(m incoming) {
	about, _ := jsonrpc.DecodeParams[target](m.Params) // the handler reports bad params
	ctx := c.life
	if m.IsRequest() {
		ctx, m.untrack = c.open.Track(ctx, m.ID)
	}
	cancelEarly := func() { c.cancelEarly(m.Method, about.SessionID) }
	c.order.add(about.SessionID, cancelEarly, func() {
		c.reattach(ctx, m.Method, about.SessionID)
		c.handle(ctx, about.SessionID, m)
	})
}

// cancelEarly cancels the turn at once for a cancel, close or delete that is still queued. A prompt
// ahead of it may be waiting for the very work that it would end, such as a compaction.
func (c *conn) cancelEarly(method, sessionID string) {
	switch method {
	case acp.AgentMethodSessionCancel, acp.AgentMethodSessionClose, acp.AgentMethodSessionDelete:
		if s, err := c.handlers.sessions.get(sessionID); err == nil && (method != acp.AgentMethodSessionClose || !s.IsShared()) {
			s.Cancel()
		}
	}
}

// reattach resumes a session when the user writes to it here, after it has moved or its host has died.
func (c *conn) reattach(ctx context.Context, method, sessionID string) {
	switch method {
	case acp.AgentMethodSessionPrompt, extension.Steering, acp.AgentMethodSessionSetConfigOption, acp.AgentMethodSessionSetMode:
	default:
		return
	}
	params := c.hostLinks.resumeParams(sessionID)
	if params == nil && c.hostLinks.get(sessionID) == nil {
		params = c.handlers.sessions.resumeParams(sessionID)
	}
	if params == nil {
		return
	}
	resume := jsonrpc.Message{ID: json.RawMessage("0"), Method: acp.AgentMethodSessionResume, Params: params}
	c.handle(ctx, sessionID, incoming{Message: resume, respond: func(response jsonrpc.Message, after func()) {
		if response.Error != nil {
			c.editor.warn(sessionID, response.Error.Message)
		} else if after != nil {
			after()
		}
	}})
}

func (c *conn) handle(ctx context.Context, sessionID string, m incoming) {
	if m.Method == acp.AgentMethodSessionList && c.editor.can.queuesPrompts {
		c.hostLinks.broadcast(m.Message) // so that the hosts send their commands again too; see listSessions
	}
	forward := func() bool {
		return ctx.Err() == nil && c.hostLinks.forward(ctx, sessionID, m.Message, func(o handlerResult, err error) { c.reply(m, o, err) })
	}
	began := time.Now()
	if forward() {
		return
	}
	// Another window may open the session at the same moment. A host that has not answered is not tried twice.
	mayTryAgain := time.Since(began) < time.Second
	o, err := c.call(ctx, m)
	if errors.Is(err, fault.ErrHeld) && mayTryAgain && forward() {
		return
	}
	if err == nil && o.later != nil {
		c.replying.Go(func() {
			result, err := o.later()
			c.reply(m, handlerResult{result: result, after: o.after}, err)
		})
		return
	}
	c.reply(m, o, err)
}

func (c *conn) call(ctx context.Context, m incoming) (o handlerResult, err error) {
	defer fault.CatchPanic(func(bug error) { err = bug }, slog.String("method", m.Method))
	if err := ctx.Err(); err != nil {
		return o, err
	}
	if handle := c.editor.methods[m.Method]; handle != nil {
		return handle(ctx, c.handlers, m.Params)
	}
	return o, jsonrpc.Errorf(jsonrpc.MethodNotFound, "belay has no method %q", m.Method)
}

func (c *conn) reply(m incoming, o handlerResult, err error) {
	if m.IsNotification() {
		return
	}
	if m.untrack != nil {
		m.untrack()
	}
	if err != nil {
		about, _ := jsonrpc.DecodeParams[target](m.Params)
		if m.Method == acp.AgentMethodSessionPrompt {
			c.editor.explainMissingKey(about.SessionID, err)
		}
		err = c.editor.wireError(about, err)
	} else if o.result == nil {
		o.result = struct{}{}
	}
	m.respond(jsonrpc.Response(m.ID, o.result, err), o.after)
}
