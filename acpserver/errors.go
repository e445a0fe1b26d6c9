package acpserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
)

func wireError(about target, err error) *jsonrpc.Error {
	e := &jsonrpc.Error{Code: jsonrpc.InternalError, Message: redact.String(err.Error())}
	switch {
	case errors.As(err, &e):
	case errors.Is(err, agent.ErrNotFound), errors.Is(err, agent.ErrClosed):
		e.Code = extension.NotFound
		e.Data, _ = json.Marshal(about)
	case errors.Is(err, agent.ErrInvalid):
		e.Code = jsonrpc.InvalidParams
	case errors.Is(err, context.Canceled):
		e.Code = extension.Cancelled
	case errors.Is(err, agent.ErrNoKey):
		e.Code = extension.AuthRequired
	}
	return e
}
