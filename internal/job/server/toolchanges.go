package server

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// ToolChanges tells clients that the list of tools has changed. A [Backend] whose
// tools can change embeds one. The zero value is ready.
type ToolChanges struct {
	mu   sync.Mutex
	next chan struct{}
}

// Announce tells the clients that have a stream open.
func (c *ToolChanges) Announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}

func (c *ToolChanges) nextToolChange() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

type changingTools interface{ nextToolChange() <-chan struct{} }

func (p *peer) toolsCanChange() bool {
	_, can := p.backend.(changingTools)
	return can
}

// toolChanges returns the function that pushes each change from now on, until ctx ends.
func (p *peer) toolChanges(head envelope) func(context.Context, sender) {
	tools, can := p.backend.(changingTools)
	if !can {
		return func(context.Context, sender) {}
	}
	changed := tools.nextToolChange()
	return func(ctx context.Context, send sender) {
		for {
			select {
			case <-changed:
				changed = tools.nextToolChange()
				send(jsonrpc.Notify("notifications/tools/list_changed", head))
			case <-ctx.Done():
				return
			}
		}
	}
}
