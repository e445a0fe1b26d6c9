package acpserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
)

// ACP's own error codes.
const (
	authRequired     = -32000
	notFound         = -32002
	requestCancelled = -32800
)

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
