package jsonrpc

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"sync"

	"github.com/belay/belay/internal/plaintext"
)

// maxBacklog is how much may wait for a slow peer before senders wait too.
const maxBacklog = 8 << 20

// A Writer sends lines in the order given, from a goroutine of its own, so
// that a slow peer holds up no one until the backlog is full.
type Writer struct {
	done chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	backlog []byte
	replies int  // the bytes of the backlog that came from Reply
	closing bool // no more is accepted
	// held has the lines that wait for the end of one that is streaming.
	held      []byte
	streaming bool
}

// NewWriter returns a writer to w. It must be closed.
func NewWriter(w io.Writer) *Writer {
	out := &Writer{done: make(chan struct{})}
	out.changed.L = &out.mu
	go out.drain(w)
	return out
}

// Send queues a message.
func (w *Writer) Send(message any) { _ = w.send(message, false) } // Done tells of a peer that has gone

// Reply is Send with a separate limit on its backlog. If the goroutine that reads had to wait behind
// a flood of notifications, it would not see its input end.
func (w *Writer) Reply(message any) { _ = w.send(message, true) }

func (w *Writer) send(message any, reply bool) error {
	line, err := json.Marshal(message)
	if err != nil {
		slog.Error("a message cannot be encoded", "error", err)
		return err
	}
	if _, err := w.queue(append(plaintext.ReplaceSurrogates(line), '\n'), reply); err != nil {
		return ErrDisconnected
	}
	return nil
}

// Write queues whole lines.
func (w *Writer) Write(lines []byte) (int, error) { return w.queue(lines, false) }

func (w *Writer) queue(lines []byte, reply bool) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.backlog)+len(w.held) > maxBacklog && (!reply || w.replies > maxBacklog) && !w.closing {
		w.changed.Wait()
	}
	if w.closing {
		return 0, io.ErrClosedPipe
	}
	if w.streaming {
		w.held = append(w.held, lines...)
	} else {
		w.backlog = append(w.backlog, lines...)
	}
	if reply {
		w.replies += len(lines)
	}
	w.changed.Broadcast()
	return len(lines), nil
}

func (w *Writer) drain(to io.Writer) {
	defer close(w.done)
	defer w.Refuse()
	for {
		w.mu.Lock()
		for len(w.backlog) == 0 && !w.closing {
			w.changed.Wait()
		}
		batch := w.backlog
		w.backlog, w.replies = nil, 0
		w.changed.Broadcast()
		w.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if _, err := to.Write(batch); err != nil {
			return
		}
	}
}

// Done is closed once nothing more can be written.
func (w *Writer) Done() <-chan struct{} { return w.done }

// Refuse drops all later messages, and unblocks the senders that wait for the peer.
func (w *Writer) Refuse() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closing = true
	w.changed.Broadcast()
}

// Refuses reports whether messages are dropped now.
func (w *Writer) Refuses() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.closing
}

// Close waits until the backlog is written, or ctx ends.
func (w *Writer) Close(ctx context.Context) {
	w.Refuse()
	select {
	case <-w.done:
	case <-ctx.Done():
	}
}
