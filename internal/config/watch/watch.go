// Package watch notices changes to files, with fsnotify. It watches folders and not files, since editors
// save by renaming. It follows links. For a path that does not exist yet, it watches the nearest folder
// above.
package watch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/paths"
)

// debounce is how long files must be quiet: a save is often several events.
const debounce = 80 * time.Millisecond

// A Watcher serves many subscriptions, since systems allow a user few watchers. The zero value is ready.
type Watcher struct {
	// Keep is a folder that stays watched until Close. On macOS a watch opens
	// each file in its folder, and closing one would drop SQLite's locks on it.
	Keep string
	// System is this one, if empty.
	System paths.System

	mu     sync.Mutex
	system *fsnotify.Watcher
	done   chan struct{}
	subs   []*Subscription
}

// A Subscription is one set of paths.
type Subscription struct {
	// Changed receives after a change, once the files have been quiet for a moment.
	Changed lifetime.Signal

	// The rest is guarded by the watcher's mu.
	watcher *Watcher
	// names are the paths with links resolved, except in their last element. above are those and the
	// folders above them. Both are in lower case, as a file system may ignore case. They are sets for
	// speed, because each write to the store is an event.
	names, above map[string]bool
	dirs         []string
	timer        *time.Timer
	stamps       []stamp
	blind        bool // changes may be missed
}

// Subscribe returns a subscription to nothing yet. It must be closed.
func (w *Watcher) Subscribe() *Subscription {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := &Subscription{Changed: lifetime.NewSignal(), watcher: w}
	w.subs = append(w.subs, s)
	return s
}

// Set replaces the paths. A change to a folder's entries counts as a change to the folder. An error means
// that changes may be missed.
func (s *Subscription) Set(wanted []string) (err error) {
	var names, dirs []string
	var stamps []stamp
	for _, path := range wanted {
		names, stamps = append(names, namesOf(path)...), append(stamps, stampOf(path))
	}
	for _, name := range names {
		dirs = append(dirs, paths.NearestFolder(filepath.Dir(name)), paths.NearestFolder(name))
	}
	w := s.watcher
	slices.Sort(dirs)
	dirs = slices.DeleteFunc(slices.Compact(dirs), w.avoids)
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { s.stamps, s.blind = stamps, err != nil }()
	if err := w.start(); err != nil {
		return err
	}
	old := s.dirs
	s.names, s.above, s.dirs = map[string]bool{}, map[string]bool{}, dirs
	for _, name := range names {
		name = strings.ToLower(name)
		for s.names[name] = true; !s.above[name]; name = filepath.Dir(name) {
			s.above[name] = true
		}
	}
	for _, dir := range s.dirs {
		// Add even a folder that is watched already: it may have been removed and created again.
		if failed := w.system.Add(dir); failed != nil && !errors.Is(failed, fs.ErrNotExist) && !errors.Is(failed, fs.ErrPermission) {
			err = failed
		}
		if old != nil && !slices.Contains(old, dir) {
			s.touch() // whatever entered it before the watch has been missed
		}
	}
	w.release(old)
	return err
}

// avoids reports whether a folder must not be watched, so that only [Subscription.Stale] tells of its changes.
// On macOS a watch opens each entry, and for ~/Desktop or ~/Documents the system would ask the user.
func (w *Watcher) avoids(dir string) bool {
	return cmp.Or(w.System, paths.ThisSystem) == paths.MacOS && paths.Within(dir, paths.Resolve(paths.Home("~")))
}

// namesOf returns where path leads, and each link on the way there.
func namesOf(path string) []string {
	const maxLinks = 40 // links may form a cycle
	names := []string{paths.Resolve(path)}
	for todo := []string{path}; len(todo) > 0 && len(names) <= maxLinks; todo = todo[1:] {
		for at := todo[0]; at != filepath.Dir(at); at = filepath.Dir(at) {
			target, err := os.Readlink(at)
			if err != nil {
				continue
			}
			dir := paths.Resolve(filepath.Dir(at))
			if !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			if link := filepath.Join(dir, filepath.Base(at)); !slices.Contains(names[1:], link) {
				names, todo = append(names, link), append(todo, target)
			}
		}
	}
	return names
}

// start creates the system's watcher. The caller holds w.mu.
func (w *Watcher) start() (err error) {
	if w.system != nil {
		return nil
	}
	w.system, err = fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	w.done = make(chan struct{})
	go w.relay(w.system, w.done)
	return nil
}

func (w *Watcher) relay(system *fsnotify.Watcher, done chan struct{}) {
	defer close(done)
	for {
		select {
		case event, ok := <-system.Events:
			if !ok {
				return
			}
			name := strings.ToLower(filepath.Clean(event.Name))
			dir := filepath.Dir(name)
			w.notify(func(s *Subscription) bool { return s.above[name] || s.names[dir] })
		case _, ok := <-system.Errors:
			if !ok {
				return
			}
			w.notify(func(*Subscription) bool { return true }) // events were lost
		}
	}
}

func (w *Watcher) notify(affects func(*Subscription) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.subs {
		if affects(s) {
			s.touch()
		}
	}
}

// touch records a change. The caller holds the watcher's mu.
func (s *Subscription) touch() {
	if s.timer == nil {
		s.timer = time.AfterFunc(debounce, s.Changed.Notify)
	}
	s.timer.Reset(debounce)
}

// release drops one use of each folder. The caller holds w.mu.
func (w *Watcher) release(dirs []string) {
	for _, dir := range dirs {
		if dir != w.Keep && w.system != nil && !slices.ContainsFunc(w.subs, func(s *Subscription) bool { return slices.Contains(s.dirs, dir) }) {
			_ = w.system.Remove(dir) // it may be gone
		}
	}
}

// Close ends the subscription.
func (s *Subscription) Close() {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	w.subs = slices.DeleteFunc(w.subs, func(other *Subscription) bool { return other == s })
	w.release(s.dirs)
}

// Close ends all watching.
func (w *Watcher) Close() {
	w.mu.Lock()
	system, done := w.system, w.done
	w.system = nil
	w.mu.Unlock()
	if system != nil {
		_ = system.Close() // nothing is left to do about it
		<-done
	}
}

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
