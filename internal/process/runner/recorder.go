package runner

import (
	"bytes"
	"os"
	"sync"

	"github.com/belay/belay/internal/lifetime"
)

// A recorder keeps the start of a command's output on disk and its end in
// memory, so that neither grows with the output.
type recorder struct {
	log *os.File // nil if it could not be made, and then writing to it fails

	// printed receives after a write.
	printed lifetime.Signal

	mu   sync.Mutex
	size int64
	tail []byte
	// matcher is nil unless the output is watched.
	matcher *Matcher
}

// newRecorder takes [Spec.Watch].
func newRecorder(path, watch string) *recorder {
	log, _ := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	r := &recorder{log: log, printed: lifetime.NewSignal()}
	if watch == "" {
		return r
	}
	if matcher, err := NewMatcher(watch, 0); err == nil { // its starter has checked the pattern
		r.matcher = matcher
	}
	return r
}

// Write never fails: a full disk must not end the command.
func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if room := MaxLog - r.size; room > 0 {
		_, _ = r.log.Write(p[:min(int64(len(p)), room)])
	}
	r.size += int64(len(p))
	if len(r.tail) > 2*maxTail {
		r.tail = append(r.tail[:0], last(r.tail)...)
	}
	r.tail = append(r.tail, last(p)...)
	if r.matcher != nil {
		r.matcher.Search(p)
	}
	r.printed.Notify()
	return len(p), nil
}

func (r *recorder) sizeNow() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.size
}

func (r *recorder) status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := Status{Size: r.size, Tail: bytes.Clone(last(r.tail))}
	if r.matcher != nil {
		status.Watched, status.Matches = true, r.matcher.Matches()
	}
	return status
}

func last(p []byte) []byte { return p[max(0, len(p)-maxTail):] }
