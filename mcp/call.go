package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Tool is something that a server can be asked to do.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage
	// ReadOnly is the server's claim that the tool changes nothing.
	ReadOnly bool
}

// Tools returns the server's tools, by name. The list follows the changes that the server announces.
func (c *Client) Tools() []Tool {
	var tools []Tool
	for _, t := range c.server.Offers().Tools {
		tools = append(tools, Tool{Name: t.Name, Description: t.Description, Schema: slices.Clone(t.Schema), ReadOnly: t.Annotations.ReadOnly})
	}
	return tools
}

// CallOptions are a call's callbacks. Either may be nil.
type CallOptions struct {
	// Progress is called when the call becomes a task, and when it makes progress. taskID is empty until
	// it is a task. It runs on the goroutine of [Client.Call] and may use the client. While it runs, newer
	// reports replace older ones.
	Progress func(taskID string, progress session.Progress)
	// Ask answers the server's questions, perhaps several at once, and must return
	// when its context ends. Without it, they are declined.
	Ask func(context.Context, session.Question) (session.Answer, error)
}

// Call calls a tool and returns its result. If the server makes the call a task,
// Call follows that to its end, also through outages. arguments are a JSON object, or nil.
//
// A tool that ran and failed gives a result with IsError. An error means that
// there is no result. If ctx ends, the call or its task is cancelled on the
// server; Call may first wait up to 30 seconds to learn the task's ID.
func (c *Client) Call(ctx context.Context, name string, arguments json.RawMessage, opts CallOptions) (tool.Result, error) {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	if !json.Valid(arguments) {
		return tool.Result{}, fmt.Errorf("the arguments for %q are not JSON", name)
	}
	listed := mcp.ToolInfo{Name: name} // a server may take a tool that it does not list
	for _, t := range c.server.Offers().Tools {
		if t.Name == name {
			listed = t
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.open, func() { cancel(tool.ErrDetached) })()

	var (
		result tool.Result
		err    error
	)
	l := newCallbacks(opts.Ask)
	go func() {
		defer l.close()
		result, err = c.server.Call(ctx, l, listed, arguments)
	}()
	for r := range l.reports {
		if opts.Progress != nil {
			opts.Progress(r.taskID, r.progress)
		}
	}
	if err != nil && c.open.Err() != nil {
		err = ErrClosed
	}
	return result, err
}

type report struct {
	taskID   string
	progress session.Progress
}

// callbacks is the [tool.Call] of one request.
type callbacks struct {
	typed.NoSession
	id  string
	ask func(context.Context, session.Question) (session.Answer, error)
	// reports holds the newest unread report.
	reports chan report

	mu   sync.Mutex
	last report
}

func newCallbacks(ask func(context.Context, session.Question) (session.Answer, error)) *callbacks {
	return &callbacks{id: rand.Text(), ask: ask, reports: make(chan report, 1)}
}

func (l *callbacks) ID() string { return l.id }

func (l *callbacks) Accept(h session.Handle) { l.publish(func(r *report) { r.taskID = h.TaskID }) }

func (l *callbacks) Report(p session.Progress) { l.publish(func(r *report) { r.progress = p }) }

func (l *callbacks) publish(change func(*report)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.last)
	l.last.progress.State = cmp.Or(l.last.progress.State, session.Working)
	select {
	case <-l.reports:
	default:
	}
	l.reports <- l.last
}

func (l *callbacks) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	if l.ask == nil {
		return session.Answer{Verdict: session.Declined}, nil
	}
	return l.ask(ctx, q)
}

// close must be called after the call, when nothing reports any more.
func (l *callbacks) close() { close(l.reports) }
