package client

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// target is the params of any request about one session.
type target struct {
	ID string `json:"sessionId,omitempty"`
}

type initializeParams struct {
	Version      int `json:"protocolVersion"`
	Capabilities struct {
		Meta struct {
			Records extension.Records `json:"belay_records"`
		} `json:"_meta"`
	} `json:"clientCapabilities"`
}

// handshakeWait is how long a host that was found running gets to answer initialize.
const handshakeWait = 4 * time.Second

// connect makes ACP's handshake. It closes t on failure.
func connect(ctx context.Context, t transport, handler jsonrpc.ClientHandler, wants extension.Records) (*jsonrpc.Client, error) {
	// As JSON, a record or a diff can be longer than any message that belay takes from others.
	handler.MaxLine = math.MaxInt
	conn := jsonrpc.NewClient(t, handler)
	params := initializeParams{Version: 1}
	params.Capabilities.Meta.Records = wants
	if host, ok := t.(runningHost); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, handshakeWait, host.silence())
		defer cancel()
	}
	if _, err := call[struct{}](ctx, conn, acp.AgentMethodInitialize, params); err != nil {
		return nil, errors.Join(cmp.Or(context.Cause(ctx), err), t.Close())
	}
	return conn, nil
}

func call[R any](ctx context.Context, conn *jsonrpc.Client, method string, params any) (R, error) {
	result, err := jsonrpc.Call[R](ctx, conn, method, params)
	return result, decodeError(err)
}

// errorKinds are the errors that commands tell apart, by their codes on the wire.
var errorKinds = map[int]error{
	jsonrpc.InvalidParams:  agent.ErrInvalid,
	extension.NotFound:     agent.ErrNotFound,
	extension.AuthRequired: agent.ErrNoKey,
	extension.Cancelled:    context.Canceled,
	extension.BadSettings:  agent.ErrSettings,
	extension.Held:         fault.ErrHeld,
}

var errOldHost = errors.New("an older belay holds the session, and cannot do this until it has exited; `belay chat` can still open the session")

func decodeError(err error) error {
	if errors.Is(err, jsonrpc.ErrDisconnected) {
		return ErrHostEnded
	}
	wire, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		return err
	}
	if wire.Code == jsonrpc.MethodNotFound {
		return errOldHost
	}
	err = errors.New(wire.Message)
	if kind := errorKinds[wire.Code]; kind != nil {
		return fault.Of(kind, err)
	}
	return err
}
