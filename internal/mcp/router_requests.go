package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// callKey is the context key for the call on whose HTTP stream a request came.
type callKey struct{}

// Expect notes that the server may ask something for a call until done is called.
// The call's request must be sent with the context that is returned.
func (r *router) Expect(ctx context.Context, callID string) (_ context.Context, done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	to := r.calls[callID]
	if to == nil {
		return ctx, func() {}
	}
	to.waiting++
	return context.WithValue(ctx, callKey{}, to.call), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		to.waiting--
	}
}

// Requested answers a request that a legacy server sends.
func (r *router) Requested(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	switch method {
	case "ping":
		return json.RawMessage("{}"), nil
	case "roots/list":
		return r.roots()
	case "elicitation/create", "sampling/createMessage":
	default:
		return nil, notOffered(method)
	}
	call := r.callFor(ctx, params)
	if call == nil {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, "belay takes %s only during a tool call", method)
	}
	// These requests have no key that would survive a restart, so their hash serves as one.
	sum := sha256.Sum256(params)
	return call.Answer(ctx, hex.EncodeToString(sum[:6]), task.Request{Method: method, Params: params})
}

// notOffered is the error for a method that belay does not implement.
func notOffered(method string) error {
	return jsonrpc.Errorf(jsonrpc.MethodNotFound, "belay does not offer %s", method)
}

// callFor finds the call that a server's request belongs to. On stdio, a request during a plain call does
// not name that call, so any waiting call is taken.
func (r *router) callFor(ctx context.Context, params json.RawMessage) callReceiver {
	var p struct {
		Meta struct {
			Related task.Ref `json:"io.modelcontextprotocol/related-task"`
		} `json:"_meta"`
	}
	_ = json.Unmarshal(params, &p) // then there is no related task
	r.mu.Lock()
	defer r.mu.Unlock()
	if to := r.tasks[p.Meta.Related.ID]; to != nil {
		return to.call
	}
	if call, ok := ctx.Value(callKey{}).(callReceiver); ok {
		return call
	}
	var found callReceiver
	most := -1
	for _, to := range r.calls {
		if to.waiting > most {
			found, most = to.call, to.waiting
		}
	}
	return found
}
