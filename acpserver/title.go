package acpserver

import "context"

type titled struct {
	Title string `json:"title"`
}

type setTitleParams struct {
	target
	titled
}

func (h *handlers) setTitle(ctx context.Context, p setTitleParams) (handlerResult, error) {
	stored, err := h.registry.SetTitle(ctx, p.SessionID, p.Title)
	return handlerResult{result: titled{stored}}, err
}
