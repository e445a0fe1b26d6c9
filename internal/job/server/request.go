package server

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// queueFull is this server's own error code, so that a client can tell "try later" from a fault.
const queueFull = -32000

// A request is one request of a peer.
type request struct {
	*peer
	protocol
	id, params json.RawMessage
	reporter   *reporter
	// send is for messages that belong to this request, and precede its answer.
	send sender
	// afterAnswer, if set, is called once the answer is on its way.
	afterAnswer func()
}

// A method returns its result, or a [wait], [subscription] or [download] that leads to it.
// Methods run in the order of arrival, so that jobs queue in that order too.
type method func(*request, context.Context) (any, error)

// A wait is the slow part of a method, which runs concurrently with later requests.
type wait func(context.Context) (any, error)

// A subscription is a wait that has no end of its own.
type subscription wait

var (
	commonMethods = map[string]method{
		"tools/list":               (*request).listTools,
		"tools/call":               (*request).callTool,
		"resources/list":           (*request).listResources,
		"resources/templates/list": (*request).listTemplates,
		"resources/read":           (*request).readLog,
	}
	handshakeMethods = map[string]method{
		"initialize": (*request).initialize,
		"ping":       func(*request, context.Context) (any, error) { return struct{}{}, nil },
	}
	modernMethods = map[string]method{
		"server/discover":      (*request).discover,
		"subscriptions/listen": (*request).listen,
	}
	coreMethods = map[string]method{
		"tasks/get":    (*request).getCore,
		"tasks/result": (*request).resultCore,
		"tasks/list":   (*request).listCore,
		"tasks/cancel": (*request).cancelCore,
	}
	extensionMethods = map[string]method{
		"tasks/get":    (*request).getExtension,
		"tasks/update": (*request).updateExtension,
		"tasks/cancel": (*request).cancelExtension,
	}
)

func (t protocol) method(name string) (method, error) {
	switch {
	case !t.modern() && handshakeMethods[name] != nil:
		return handshakeMethods[name], nil
	case t.version == "":
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "send initialize first, or put %s in _meta", mcp.MetaKeyProtocolVersion)
	case commonMethods[name] != nil:
		return commonMethods[name], nil
	case t.coreTasks() && coreMethods[name] != nil:
		return coreMethods[name], nil
	case t.modern() && modernMethods[name] != nil:
		return modernMethods[name], nil
	case t.extensionTasks() && extensionMethods[name] != nil:
		return extensionMethods[name], nil
	case t.modern() && extensionMethods[name] != nil:
		return nil, needsExtension(name)
	}
	return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "no method %q in protocol version %s", name, t.version)
}

func (p *peer) newRequest(m jsonrpc.Message, send sender) *request {
	return &request{peer: p, id: m.ID, params: m.Params, send: send}
}

// begin runs the request's method.
func (r *request) begin(ctx context.Context, name string, meta requestMeta) (_ any, err error) {
	if r.protocol, err = r.termsOf(meta); err != nil {
		return nil, err
	}
	run, err := r.method(name)
	if err != nil {
		return nil, err
	}
	r.reporter = newReporter(meta.ProgressToken)
	return run(r, ctx)
}

// wireError gives the backend's errors their MCP codes.
func wireError(err error) error {
	switch {
	case errors.Is(err, job.ErrUnavailable):
		return task.Unavailable() // the cause is for the operator, and may name the database
	case errors.Is(err, job.ErrNoTask), errors.Is(err, job.ErrNoTool), errors.Is(err, job.ErrArguments):
		return jsonrpc.Errorf(jsonrpc.InvalidParams, "%v", err)
	case errors.Is(err, job.ErrFull):
		return jsonrpc.Errorf(queueFull, "%v", err)
	}
	return err
}

// answer passes the response to deliver.
func (r *request) answer(result any, err error, deliver func(jsonrpc.Message)) {
	deliver(jsonrpc.Response(r.id, result, wireError(err)))
	if r.afterAnswer != nil {
		r.afterAnswer()
	}
}
