package watch

import (
	"io/fs"
	"os"
	"slices"
	"time"
)

// tick bounds the resolution of a file system's clock: 10 ms on Linux, 16 ms on Windows.
const tick = 20 * time.Millisecond

// A stamp is the state of a path when a subscription was set.
type stamp struct {
	path string
	info fs.FileInfo // nil if there was none
	// recent is set if it had only just changed: a second change within one tick would go unnoticed.
	recent bool
}

func stampOf(path string) stamp {
	info, _ := os.Stat(path)
	return stamp{path, info, info != nil && time.Since(info.ModTime()).Abs() < tick}
}

func (s stamp) stale() bool {
	now, _ := os.Stat(s.path)
	if now == nil || s.info == nil {
		return now != nil || s.info != nil
	}
	return s.recent || !os.SameFile(now, s.info) || !now.ModTime().Equal(s.info.ModTime()) || now.Size() != s.info.Size() || now.Mode() != s.info.Mode()
}

// Stale reports whether a path may have changed since [Subscription.Set]. It is for a caller that cannot
// wait for the event and its debounce.
func (s *Subscription) Stale() bool {
	s.watcher.mu.Lock()
	stamps, blind := s.stamps, s.blind
	s.watcher.mu.Unlock()
	return blind || slices.ContainsFunc(stamps, stamp.stale)
}
