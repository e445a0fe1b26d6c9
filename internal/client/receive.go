package client

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// A receiver hands the server's notifications and requests to a frontend, and keeps
// what the session needs to know of them.
type receiver struct {
	front frontend.Frontend
	menus atomic.Pointer[extension.MenusParams]
	// hasMenus is closed by markMenus, when the first have come.
	hasMenus  chan struct{}
	markMenus func()
	// hasMessage is set once the log is known to have a prompt or a command.
	hasMessage atomic.Bool
	// replaced ends, with the cause [ErrReplaced], when the host no longer serves the session to this client.
	replaced    context.Context
	setReplaced context.CancelCauseFunc
}

func newReceiver(front frontend.Frontend) *receiver {
	r := &receiver{front: front, hasMenus: make(chan struct{})}
	r.markMenus = sync.OnceFunc(func() { close(r.hasMenus) })
	r.menus.Store(new(extension.MenusParams))
	r.replaced, r.setReplaced = context.WithCancelCause(context.Background())
	return r
}

// notified drops what it cannot read, such as an event of a later release.
func (r *receiver) notified(method string, params json.RawMessage) {
	switch front := r.front; {
	case method == extension.Record:
		var record session.Record
		if record.UnmarshalJSON(params) == nil { // json.Unmarshal would scan it twice more
			r.show(record)
		}
	case method == extension.Status && front.Status != nil:
		decodeFor(params, func(p extension.StatusParams) { front.Status(status(p)) })
	case method == extension.Menus:
		decodeFor(params, r.menus.Store)
		r.markMenus()
		if front.Changed != nil {
			front.Changed()
		}
	case method == extension.Replaced:
		r.setReplaced(ErrReplaced)
	}
}

// noteOption records a choice that the server has taken, since its new menus may come after its reply.
func (r *receiver) noteOption(id, value string) {
	for {
		old := r.menus.Load()
		menus := extension.MenusParams{Commands: old.Commands, Options: slices.Clone(old.Options)}
		if i := slices.IndexFunc(menus.Options, func(o session.Option) bool { return o.ID == id }); i >= 0 {
			menus.Options[i].Value = value
		}
		if r.menus.CompareAndSwap(old, &menus) {
			return
		}
	}
}

func (r *receiver) show(record session.Record) {
	switch record.Event.(type) {
	case session.Prompt, session.Command:
		r.hasMessage.Store(true)
	}
	if r.front.Show != nil {
		r.front.Show(record)
	}
}

func decodeFor[P any](params json.RawMessage, use func(P)) {
	if p, err := jsonrpc.DecodeParams[P](params); err == nil {
		use(p)
	}
}

func status(p extension.StatusParams) session.Status {
	s := session.Status{Title: p.Title, Busy: p.Busy, Stop: p.Stop, Background: p.Background}
	if p.Error != "" {
		s.Err = errors.New(p.Error)
	}
	return s
}

func (r *receiver) asked(ctx context.Context, method string, params json.RawMessage) (any, error) {
	switch {
	case method == extension.Permit && r.front.Permit != nil:
		return r.permit(ctx, params)
	case method == extension.Ask && r.front.Ask != nil:
		q, err := jsonrpc.DecodeParams[session.Question](params)
		if err != nil {
			return nil, err
		}
		return r.front.Ask(ctx, q)
	case method == extension.Permit, method == extension.Ask:
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "this client has no method %q", method)
}

func (r *receiver) permit(ctx context.Context, params json.RawMessage) (result extension.PermitResult, err error) {
	request, err := jsonrpc.DecodeParams[extension.PermitParams](params)
	if err != nil {
		return result, err
	}
	result.Decision, err = r.front.Permit(ctx, request.Request())
	if words, refused := errors.AsType[session.Refusal](err); refused {
		return extension.PermitResult{Refusal: string(words)}, nil
	}
	if errors.Is(err, context.Canceled) {
		err = jsonrpc.Errorf(extension.Cancelled, "the user has cancelled")
	}
	return result, err
}
