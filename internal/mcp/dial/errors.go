package dial

import (
	"errors"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

var (
	// ErrClosed means that the client has stopped using the server.
	ErrClosed = errors.New("the server was stopped")
	// ErrSessionEnded means that the server no longer knows the HTTP session.
	// The request may have run all the same.
	ErrSessionEnded = transport.ErrSessionTerminated
	// ErrNotDelivered means that the server rejected a request without reading it, so sending it again
	// cannot run it twice.
	ErrNotDelivered = errors.New("the server did not take the request")
)

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks an error that an immediate retry would not fix.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether err was marked by [Permanent].
func IsPermanent(err error) bool {
	_, marked := errors.AsType[permanent](err)
	return marked
}

// IsTransportFailure reports whether the server was unreachable, as opposed to refusing the request.
func IsTransportFailure(err error) bool {
	_, refused := errors.AsType[*jsonrpc.Error](err)
	return err != nil && !refused
}
