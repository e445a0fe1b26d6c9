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
	// ErrNotDelivered means that the server turned a request away unread, so
	// that sending it again cannot run it twice.
	ErrNotDelivered = errors.New("the server did not take the request")
)

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks an error that trying again at once would not mend.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether err was marked by [Permanent].
func IsPermanent(err error) bool {
	_, marked := errors.AsType[permanent](err)
	return marked
}

// IsTransportFailure tells a server that is out of reach from one that refuses.
func IsTransportFailure(err error) bool {
	_, refused := errors.AsType[*jsonrpc.Error](err)
	return err != nil && !refused
}
