package acpserver

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// A recordsFrontend presents one session to belay's own client, which takes the log's records as
// they are.
type recordsFrontend struct {
	editor *editor
	// session is set once it is open.
	session atomic.Pointer[engine.Session]
}

func (r *recordsFrontend) notify(method string, params any) {
	r.editor.out.Send(jsonrpc.Notify(method, params))
}

func (r *recordsFrontend) bind() frontend.Frontend {
	front := frontend.Frontend{
		Show:       func(record session.Record) { r.notify(extension.Record, record) },
		Status:     r.status,
		Changed:    r.sendMenus,
		Permit:     r.permit,
		Turns:      frontend.TurnStyleOf(r.editor.can.records.Wakes),
		Unattended: r.editor.can.records.Unattended,
	}
	if !r.editor.can.records.NoQuestions {
		front.Ask = func(ctx context.Context, q session.Question) (session.Answer, error) {
			return ask[session.Answer](ctx, r.editor, extension.Ask, q)
		}
	}
	return front
}

func (r *recordsFrontend) opened(s *engine.Session, _ []session.Option) {
	r.session.Store(s)
	r.sendMenus()
}

func (r *recordsFrontend) lost() { r.notify(extension.Replaced, struct{}{}) }

func (r *recordsFrontend) listed() {}

func (r *recordsFrontend) stopped() {}

func (r *recordsFrontend) sent(string) {}

func (r *recordsFrontend) status(s session.Status) {
	p := extension.StatusParams{Title: s.Title, Busy: s.Busy, Stop: s.Stop, Background: s.Background}
	if s.Err != nil {
		p.Error = redact.String(s.Err.Error())
	}
	r.notify(extension.Status, p)
}

func (r *recordsFrontend) sendMenus() {
	if s := r.session.Load(); s != nil {
		r.notify(extension.Menus, extension.MenusParams{Commands: s.Commands(), Options: s.Options()})
	}
}

func (r *recordsFrontend) permit(ctx context.Context, request session.PermissionRequest) (session.Decision, error) {
	answer, err := ask[extension.PermitResult](ctx, r.editor, extension.Permit, extension.NewPermitParams(request))
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case refused:
		return session.Reject, errors.New(refusal.Message)
	case err != nil:
		return session.Reject, err
	case answer.Refusal != "":
		return session.Reject, session.Refusal(answer.Refusal)
	case answer.Decision < session.AllowOnce || answer.Decision > session.AllowInProject:
		return session.Reject, nil
	}
	return answer.Decision, nil
}
