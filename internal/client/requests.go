package client

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// ErrNoHost means that no host holds a session, so that nothing of it can be asked or answered from outside.
var ErrNoHost = errors.New("no host holds the session")

// Requests returns what a session in a host waits for from its user. It does not open the session.
func (c Client) Requests(ctx context.Context, id string) ([]extension.Request, error) {
	return callHost[[]extension.Request](ctx, c, id, extension.Requests, target{id})
}

// Answer settles a request of a session in a host, and returns which it was. It does not open the session.
func (c Client) Answer(ctx context.Context, id string, answer extension.AnswerParams) (extension.Request, error) {
	return callHost[extension.Request](ctx, c, id, extension.Answer, struct {
		target
		extension.AnswerParams
	}{target{id}, answer})
}

func callHost[R any](ctx context.Context, c Client, id, method string, params any) (result R, _ error) {
	reached, err := c.reachHost(ctx, id, func(t transport) (err error) {
		result, err = callOnce[R](ctx, t, method, params)
		return err
	})
	if !reached {
		return result, ErrNoHost
	}
	return result, err
}

// callOnce connects, makes one request, and closes t.
func callOnce[R any](ctx context.Context, t transport, method string, params any) (result R, _ error) {
	conn, err := connect(ctx, t, jsonrpc.ClientHandler{}, extension.Records{})
	if err != nil {
		return result, err
	}
	result, err = call[R](ctx, conn, method, params)
	return result, errors.Join(err, t.Close())
}
