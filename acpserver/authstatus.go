package acpserver

import (
	"context"
	"slices"
	"sync"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
)

const authStatusMethod, authUpdateMethod = "auth/status", "auth/status_update"

type authStatus struct {
	State    engine.AuthState `json:"state"`
	Accounts []authAccount    `json:"accounts,omitempty"`
}

type authAccount struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Active      bool   `json:"active"`
}

// toldAuth is the status that the editor last heard of.
type toldAuth struct {
	mu   sync.Mutex
	last authStatus
}

// replace reports whether the status is news.
func (t *toldAuth) replace(now authStatus) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	isNews := now.State != t.last.State || !slices.Equal(now.Accounts, t.last.Accounts)
	t.last = now
	return isNews
}

func (h *handlers) currentAuth(ctx context.Context) authStatus {
	state, accounts := h.registry.AuthStatus(ctx)
	status := authStatus{State: state}
	for _, a := range accounts {
		label := a.Provider + " API key"
		if a.IsPlan {
			label = "ChatGPT plan"
		}
		status.Accounts = append(status.Accounts, authAccount{view.Line(label), view.Line(a.Source), a.Active})
	}
	return status
}

func (h *handlers) authStatus(ctx context.Context, _ struct{}) (handlerResult, error) {
	status := h.currentAuth(ctx)
	h.toldAuth.replace(status)
	return handlerResult{result: status}, nil
}

// authUpdate returns what tells the editor of the status after a login or a logout, if that is news.
func (h *handlers) authUpdate(ctx context.Context) func() {
	status := h.currentAuth(ctx)
	return func() {
		if h.toldAuth.replace(status) {
			h.editor.out.Send(jsonrpc.Notify(authUpdateMethod, status))
		}
	}
}
