package acpserver

import (
	"io"
	"sync"
	"time"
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
