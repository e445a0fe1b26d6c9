package coding

import (
	"sync"
	"time"
)

// buffers tells an editor's unsaved text from text that is only out of date.
// Both differ from the disk, and ACP does not say which it is.
type buffers struct {
	mu    sync.Mutex
	files map[string]sighting
	// from and until span the newest commands; running counts those not ended.
	from, until time.Time
	running     int
}

// A sighting is what editor and disk had when they were last compared.
type sighting struct {
	buffer, disk   string
	stale, unsaved bool
}

const (
	// catchUp is how long after a command an editor may not have reloaded yet.
	catchUp = 10 * time.Second
	// clockSlack covers the coarse clock that stamps files.
	clockSlack = 10 * time.Millisecond
)

// command notes that a command runs until the returned function is called.
func (b *buffers) command() (ended func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running == 0 && time.Since(b.until) > catchUp {
		b.from = time.Now().Add(-clockSlack)
	}
	b.running++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.running--
		b.until = time.Now()
	}
}

// compare takes the two digests, and reports whether the buffer is out of date,
// and whether it had unsaved text before that.
func (b *buffers) compare(path, buffer, disk string, modified time.Time) (stale, unsaved bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	last, seen := b.files[path]
	now := sighting{buffer: buffer, disk: disk}
	switch {
	case buffer == disk:
	case seen && buffer == last.buffer: // only the disk can have moved
		now.stale, now.unsaved = last.stale || disk != last.disk, last.unsaved
	case seen && disk == last.disk: // only the buffer has
		now.unsaved = true
	default:
		now.stale = modified.After(b.from) && (b.running > 0 || time.Since(b.until) < catchUp && !modified.After(b.until))
		now.unsaved = !now.stale
	}
	if b.files == nil {
		b.files = map[string]sighting{}
	}
	b.files[path] = now
	return now.stale, now.unsaved
}

func (b *buffers) known(path string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, seen := b.files[path]
	return seen
}

func (b *buffers) forget(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.files, path)
}
