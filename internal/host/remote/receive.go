package remote

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// notified drops what it cannot read, such as an event of a later release.
func (s *Session) notified(method string, params json.RawMessage) {
	switch front := s.front; {
	case method == extension.Record && front.Show != nil:
		decodeFor(params, front.Show)
	case method == extension.Output && front.Output != nil:
		decodeFor(params, func(p extension.OutputParams) { front.Output(p.Call, p.Text) })
	case method == extension.Status && front.Status != nil:
		decodeFor(params, func(p extension.StatusParams) { front.Status(status(p)) })
	case method == extension.Menus:
		decodeFor(params, s.menus.Store)
		if front.Changed != nil {
			front.Changed()
		}
	case method == extension.Replaced && front.Replaced != nil:
		front.Replaced()
	}
}

func decodeFor[P any](params json.RawMessage, use func(P)) {
	if p, err := jsonrpc.DecodeParams[P](params); err == nil {
		use(p)
	}
}

func status(p extension.StatusParams) agent.Status {
	s := agent.Status{Title: p.Title, Busy: p.Busy, Stop: p.Stop, Background: p.Background}
	if p.Error != "" {
		s.Err = errors.New(p.Error)
	}
	return s
}

func (s *Session) asked(ctx context.Context, method string, params json.RawMessage) (any, error) {
	switch {
	case method == extension.Permit && s.front.Permit != nil:
		return s.permit(ctx, params)
	case method == extension.Ask && s.front.Ask != nil:
		q, err := jsonrpc.DecodeParams[session.Question](params)
		if err != nil {
			return nil, err
		}
		return s.front.Ask(ctx, q)
	case method == extension.Permit, method == extension.Ask:
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "this client has no method %q", method)
}

func (s *Session) permit(ctx context.Context, params json.RawMessage) (result extension.PermitResult, err error) {
	request, err := jsonrpc.DecodeParams[extension.PermitParams](params)
	if err != nil {
		return result, err
	}
	result.Decision, err = s.front.Permit(ctx, agent.PermissionRequest(request))
	if words, refused := errors.AsType[agent.Refusal](err); refused {
		return extension.PermitResult{Refusal: string(words)}, nil
	}
	if errors.Is(err, context.Canceled) {
		err = jsonrpc.Errorf(extension.Cancelled, "the user has cancelled")
	}
	return result, err
}
