package undo

import (
	"slices"
	"sync"
	"time"
)

// buffers tells an editor's unsaved text from text that is only out of date.
// Both differ from the disk, and ACP does not say which it is.
type buffers struct {
	mu      sync.Mutex
	files   map[string]comparison
	windows []*commandWindow
}

// A comparison is what editor and disk had when they were last compared.
type comparison struct {
	buffer, disk   string
	stale, unsaved bool
}

// A commandWindow is a period in which a change to a file is attributed to a command.
type commandWindow struct{ from, until time.Time }

const (
	// reloadDelay is how long after a change an editor may not have reloaded yet.
	reloadDelay = 10 * time.Second
	// commandWait is how long the user is assumed to wait for a command, and not to edit.
	commandWait = 30 * time.Second
	// clockSlack allows for the coarse clock of files' timestamps.
	clockSlack = 10 * time.Millisecond
)

// beginCommand notes that a command runs until the returned function is called. Only
// its start and its end count: in between, as under a dev server, the user works on.
func (b *buffers) beginCommand(background bool) (ended func()) {
	began, length := time.Now().Add(-clockSlack), commandWait
	if background {
		length = reloadDelay / 2
	}
	start := &commandWindow{began, began.Add(length)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.windows = append(slices.DeleteFunc(b.windows, func(s *commandWindow) bool { return time.Since(s.until) > reloadDelay }), start)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if now := time.Now(); now.Before(start.until) {
			start.until = now
		} else {
			b.windows = append(b.windows, &commandWindow{now.Add(-min(reloadDelay, now.Sub(began))), now})
		}
	}
}

// compare takes the two digests, and reports whether the buffer is out of date,
// and whether it had unsaved text before that.
func (b *buffers) compare(path, buffer, disk string, modified time.Time) (stale, unsaved bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	last, seen := b.files[path]
	now := comparison{buffer: buffer, disk: disk}
	switch {
	case buffer == disk:
	case seen && buffer == last.buffer: // only the disk can have moved
		now.stale, now.unsaved = last.stale || disk != last.disk, last.unsaved
	case seen && disk == last.disk: // only the buffer has
		now.unsaved = true
	default:
		now.stale = slices.ContainsFunc(b.windows, func(s *commandWindow) bool {
			return modified.After(s.from) && !modified.After(s.until) && time.Since(s.until) < reloadDelay
		})
		now.unsaved = !now.stale
	}
	if b.files == nil {
		b.files = map[string]comparison{}
	}
	b.files[path] = now
	return now.stale, now.unsaved
}

// wasSaved reports whether the buffer is as it was last seen, with nothing unsaved.
func (b *buffers) wasSaved(path, buffer string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	last := b.files[path]
	return last.buffer == buffer && !last.unsaved
}

func (b *buffers) forget(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.files, path)
}
