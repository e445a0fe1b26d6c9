package acpserver

import (
	"context"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/protocol/extension"
)

func (h *handlers) listRequests(_ context.Context, p target) (handlerResult, error) {
	all := []extension.Request{}
	for _, pending := range h.registry.Requests(p.SessionID).List() {
		all = append(all, wireRequest(pending))
	}
	return handlerResult{result: all}, nil
}

type answerParams struct {
	target
	extension.AnswerParams
}

func (h *handlers) answerRequest(_ context.Context, p answerParams) (handlerResult, error) {
	answered, err := h.registry.Requests(p.SessionID).Answer(p.Request, frontend.Reply(p.Text))
	return handlerResult{result: wireRequest(answered)}, err
}

func wireRequest(p frontend.Pending) extension.Request {
	r := extension.Request{ID: p.ID, Title: p.Call.Title, Question: p.Question}
	if p.Request != nil {
		r.Permit = new(extension.NewPermitParams(*p.Request))
	}
	return r
}
