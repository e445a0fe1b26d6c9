package acpserver

import (
	"context"
	"errors"
	"path/filepath"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/ui/view"
)

// closeSession can be repeated.
func (h *handlers) closeSession(ctx context.Context, p target) (handlerResult, error) {
	attached := h.sessions.attachment(p.SessionID)
	s, known := h.sessions.remove(p.SessionID)
	var err error
	if s != nil {
		wasShared := s.IsShared()
		err = s.Close(context.WithoutCancel(ctx))
		if wasShared || s.IsShared() { // the turn goes on for the others
			attached.end()
		}
		h.sessions.keepUntilGone(s)
	} else if !known {
		_, err = h.registry.Info(ctx, p.SessionID)
	}
	return handlerResult{}, err
}

// deleteSession can be repeated by an editor. belay's own client is told of an unknown ID,
// which a user may have mistyped.
func (h *handlers) deleteSession(ctx context.Context, p target) (handlerResult, error) {
	h.sessions.remove(p.SessionID)
	err := h.registry.Delete(context.WithoutCancel(ctx), p.SessionID)
	if errors.Is(err, agent.ErrNotFound) && h.editor.can.records == nil {
		err = nil
	}
	return handlerResult{}, err
}

func (h *handlers) stopSession(ctx context.Context, p target) (handlerResult, error) {
	return handlerResult{}, h.registry.Stop(context.WithoutCancel(ctx), p.SessionID)
}

func (h *handlers) listSessions(ctx context.Context, p acp.ListSessionsRequest) (handlerResult, error) {
	// Zed drops the commands that come right after a load. It asks for this list
	// once it listens to the thread.
	if h.editor.can.queuesPrompts {
		for _, s := range h.sessions.allOpen() {
			h.editor.update(s.ID(), h.editor.encode.commands(s.Commands()))
			h.sessions.attachment(s.ID()).tell(sessionFrontend.listed)
		}
	}
	page, next, err := h.registry.Sessions(ctx, orZero(p.Cwd), orZero(p.Cursor))
	list := acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}, NextCursor: orNil(next)}
	for _, info := range page {
		if dir := orZero(p.Cwd); dir != "" {
			info.Dir = filepath.Clean(dir) // the editor would take another spelling of it for another project
		}
		list.Sessions = append(list.Sessions, acp.SessionInfo{
			SessionId: acp.SessionId(info.ID), Cwd: info.Dir, AdditionalDirectories: info.MoreDirs, Title: orNil(view.Line(info.Title)),
			UpdatedAt: new(info.Updated.UTC().Format("2006-01-02T15:04:05.000Z07:00")),
		})
	}
	return handlerResult{result: list}, err
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func orNil[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}
