package acpserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/ui/view"
)

func (c *conn) session(id string) (*agent.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.sessions[id]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w is open here: %q", agent.ErrNotFound, id)
}

// remove returns the session if it is open, and whether it ever was.
func (c *conn) remove(id string) (s *agent.Session, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s = c.sessions[id]
	delete(c.sessions, id)
	return s, c.known[id]
}

// closeSession can be repeated.
func (c *conn) closeSession(ctx context.Context, p target) (outcome, error) {
	s, known := c.remove(p.SessionID)
	var err error
	if s != nil {
		err = s.Close(context.WithoutCancel(ctx))
		c.keepUntilGone(s)
	} else if !known {
		_, err = c.agent.Info(ctx, p.SessionID)
	}
	return outcome{}, err
}

// keepUntilGone remembers a closed session while its tasks keep it up, so that
// it is detached beside the open ones when the editor goes.
func (c *conn) keepUntilGone(s *agent.Session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed[s.ID()] = s
	maps.DeleteFunc(c.closed, func(_ string, s *agent.Session) bool {
		select {
		case <-s.Done():
			return true
		default:
			return false
		}
	})
}

// deleteSession can be repeated.
func (c *conn) deleteSession(ctx context.Context, p target) (outcome, error) {
	c.remove(p.SessionID)
	if err := c.agent.Delete(context.WithoutCancel(ctx), p.SessionID); !errors.Is(err, agent.ErrNotFound) {
		return outcome{}, err
	}
	return outcome{}, nil
}

func (c *conn) listSessions(ctx context.Context, p acp.ListSessionsRequest) (outcome, error) {
	// Zed drops the commands that come right after a load. It asks for this list
	// once it listens to the thread.
	if c.can.queuesPrompts {
		c.mu.Lock()
		open := maps.Clone(c.sessions)
		c.mu.Unlock()
		for id, s := range open {
			c.update(id, c.commandsUpdate(s.Commands()))
		}
	}
	page, next, err := c.agent.Sessions(ctx, orZero(p.Cwd), orZero(p.Cursor))
	list := acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}, NextCursor: orNil(next)}
	for _, info := range page {
		if dir := orZero(p.Cwd); dir != "" {
			info.Dir = filepath.Clean(dir) // by any other name, the editor would take it for another project
		}
		moreDirs, err := c.agent.MoreDirs(ctx, info.ID)
		if err != nil {
			slog.Warn("a session is listed without its additional directories", "error", err)
		}
		list.Sessions = append(list.Sessions, acp.SessionInfo{
			SessionId: acp.SessionId(info.ID), Cwd: info.Dir, AdditionalDirectories: moreDirs, Title: orNil(view.Line(info.Title)),
			UpdatedAt: new(info.Updated.UTC().Format("2006-01-02T15:04:05.000Z07:00")),
		})
	}
	return outcome{result: list}, err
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
