package mcp

import (
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A filter says which notifications a subscription wants.
type filter struct {
	TaskIDs []string `json:"taskIds,omitempty"`
	Tools   bool     `json:"toolsListChanged,omitempty"`
	Prompts bool     `json:"promptsListChanged,omitempty"`
}

// listen keeps a subscription open until ctx ends or the server refuses it.
func (c *conn) listen(ctx context.Context, wanted filter) {
	params := struct {
		Notifications filter `json:"notifications"`
	}{wanted}
	for wait := time.Second; ; wait = min(2*wait, time.Minute) {
		id := newRequestID()
		_, err := c.send(ctx, request{id: id, method: "subscriptions/listen", params: params})
		if ctx.Err() != nil && c.server.entry.URL == "" {
			_ = c.withdraw(c.life, id) // over HTTP, closing the stream says so
		}
		if _, refused := errors.AsType[*jsonrpc.Error](err); refused || !pause(ctx, wait) {
			return
		}
	}
}

// pause waits for d, and returns false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
