package jsonrpc

import "io"

// maxStreamed is how much of a streamed line may wait for a slow peer.
const maxStreamed = 256 << 10

// Stream sends one line that is too long to hold in memory, which write produces in
// pieces, with its newline. Other messages follow it. Calls must not overlap.
func (w *Writer) Stream(write func(io.Writer)) {
	w.mu.Lock()
	w.streaming = true
	w.mu.Unlock()
	write(pieceWriter{w})
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closing { // or the line may lack its end
		w.backlog = append(w.backlog, w.held...)
	}
	w.streaming, w.held = false, nil
	w.changed.Broadcast()
}

type pieceWriter struct{ to *Writer }

func (p pieceWriter) Write(piece []byte) (int, error) {
	w := p.to
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.backlog) > maxStreamed && !w.closing {
		w.changed.Wait()
	}
	if w.closing {
		return 0, io.ErrClosedPipe
	}
	w.backlog = append(w.backlog, piece...)
	w.changed.Broadcast()
	return len(piece), nil
}
