package acpserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
)

func (e *editor) wireError(about target, err error) *jsonrpc.Error {
	wire := &jsonrpc.Error{Code: jsonrpc.InternalError, Message: redact.String(err.Error())}
	switch {
	case errors.As(err, &wire):
	case errors.Is(err, agent.ErrNotFound), errors.Is(err, agent.ErrClosed):
		wire.Code = extension.NotFound
		wire.Data, _ = json.Marshal(about)
	case errors.Is(err, agent.ErrInvalid):
		wire.Code = jsonrpc.InvalidParams
	case errors.Is(err, context.Canceled):
		wire.Code = extension.Cancelled
	case errors.Is(err, agent.ErrNoKey):
		wire.Code = extension.AuthRequired
	case e.can.records == nil: // editors know only the codes above
	case errors.Is(err, agent.ErrSettings):
		wire.Code = extension.BadSettings
	case errors.Is(err, fault.ErrHeld):
		wire.Code = extension.Held
	}
	return wire
}
