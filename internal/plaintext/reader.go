package plaintext

import "io"

// NewChunkReader returns a reader of the chunks that next returns, one after the other. next is
// called only when the chunk before has been read. Its first error, such as [io.EOF], ends the
// reading after the chunk that came with it.
func NewChunkReader(next func() ([]byte, error)) io.Reader { return &chunkReader{next: next} }

type chunkReader struct {
	next   func() ([]byte, error)
	unread []byte
	err    error
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.unread = nil // a long chunk is not kept while next waits
		r.unread, r.err = r.next()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
