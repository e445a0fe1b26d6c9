package acpserver

import (
	"context"
	"sync"
)

// An outbox sends one session's updates and requests to the editor. It holds them back until the
// editor knows the session's ID.
type outbox struct {
	negotiated
	editor   *editor
	released chan struct{} // closed once id is set

	mu   sync.Mutex
	id   string
	held []update
}

func newOutbox(e *editor) *outbox {
	return &outbox{negotiated: e.negotiated, editor: e, released: make(chan struct{})}
}

// release sends the updates that were held, and all later ones at once.
func (o *outbox) release(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.id != "" || id == "" {
		return
	}
	o.id = id
	for _, u := range o.held {
		o.editor.update(id, u)
	}
	o.held = nil
	close(o.released)
}

// target returns the session's ID as params. The ID is empty before release.
func (o *outbox) target() target {
	o.mu.Lock()
	defer o.mu.Unlock()
	return target{o.id}
}

func (o *outbox) send(u update) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.id == "" {
		o.held = append(o.held, u)
	} else {
		o.editor.update(o.id, u)
	}
}

func (o *outbox) sendAll(updates []update) {
	for _, u := range updates {
		o.send(u)
	}
}

// request asks the editor, once it knows the session.
func request[R, P any](ctx context.Context, o *outbox, method string, params func(target) P) (R, error) {
	select {
	case <-o.released:
		return ask[R](ctx, o.editor, method, params(target{o.id}))
	case <-ctx.Done():
		return *new(R), ctx.Err()
	}
}
