package server

import (
	"net/http"
	"slices"
	"time"
)

const (
	// stallTimeout is how long a client may take to send a request's body, and to
	// take each writePiece of the answer.
	stallTimeout = 30 * time.Second
	writePiece   = 64 << 10
)

// A deadlineWriter drops a client that stalls. The deadlines are set here, as an
// http.Server's own timeouts would also end streams that are only quiet. Errors in
// setting them are ignored: a ResponseWriter need not support them.
type deadlineWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

// withDeadlines starts the timeout for the request's body. It also applies to a refused request, whose
// body net/http reads before it answers.
func withDeadlines(w http.ResponseWriter, r *http.Request) deadlineWriter {
	d := deadlineWriter{w, http.NewResponseController(w)}
	if r.ContentLength != 0 {
		_ = d.control.SetReadDeadline(time.Now().Add(stallTimeout))
	}
	return d
}

// bodyRead lifts the deadline for reading, so that the answer may take any time.
func (d deadlineWriter) bodyRead() { _ = d.control.SetReadDeadline(time.Time{}) }

func (d deadlineWriter) startWrite() { _ = d.control.SetWriteDeadline(time.Now().Add(stallTimeout)) }

// endWrite is needed for HTTP/2, where a deadline that passes ends even an idle stream.
func (d deadlineWriter) endWrite() { _ = d.control.SetWriteDeadline(time.Time{}) }

func (d deadlineWriter) Write(data []byte) (written int, err error) {
	defer d.endWrite()
	for piece := range slices.Chunk(data, writePiece) {
		d.startWrite()
		n, err := d.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is what an [http.ResponseController] calls.
func (d deadlineWriter) FlushError() error {
	d.startWrite()
	defer d.endWrite()
	return d.control.Flush()
}
