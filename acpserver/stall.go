package acpserver

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/belay/belay/internal/protocol/extension"
)

const (
	// stallAfter is how long a host's client may take for a piece of its output before it no longer counts as watching.
	stallAfter = 2 * time.Second
	stallPiece = 32 << 10
)

// A stallWatch is a writer that notices when its reader has stopped, and when that reads again.
// Writes must not overlap.
type stallWatch struct {
	to    io.Writer
	timer *time.Timer

	mu sync.Mutex
	// changed is called under mu, so that its calls keep their order.
	changed              func(isStalled bool)
	isWriting, isStalled bool
}

func newStallWatch(to io.Writer, changed func(isStalled bool)) *stallWatch {
	w := &stallWatch{to: to, changed: changed}
	w.timer = time.AfterFunc(stallAfter, func() { w.update(func() { w.setStalled(w.isWriting) }) })
	w.timer.Stop()
	return w
}

func (w *stallWatch) Write(data []byte) (written int, err error) {
	w.update(func() { w.isWriting = true })
	defer w.update(func() { w.isWriting = false })
	defer w.timer.Stop()
	for written < len(data) {
		w.timer.Reset(stallAfter)
		n, err := w.to.Write(data[written:min(len(data), written+stallPiece)])
		if written += n; err != nil {
			return written, err
		}
		w.update(func() { w.setStalled(false) })
	}
	return written, nil
}

func (w *stallWatch) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *stallWatch) setStalled(isStalled bool) {
	if w.isStalled != isStalled {
		w.isStalled = isStalled
		w.changed(isStalled)
	}
}

// setStalled tells each host that serves this editor, whether that is this process or another.
func (c *conn) setStalled(isStalled bool) {
	if c.editor.inHost {
		for _, s := range c.handlers.sessions.allOpen() {
			s.SetStalled(isStalled)
		}
	}
	for id, link := range c.hostLinks.all() {
		link.client.Notify(extension.Stalled, extension.StalledParams{SessionID: id, IsStalled: isStalled})
	}
}

func (h *handlers) noteStalled(_ context.Context, p extension.StalledParams) (handlerResult, error) {
	s, err := h.sessions.get(p.SessionID)
	if err == nil && h.editor.inHost {
		s.SetStalled(p.IsStalled)
	}
	return handlerResult{}, err
}
