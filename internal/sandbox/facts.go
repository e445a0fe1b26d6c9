package sandbox

import (
	"sync"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// facts is what a session has found out about its folders and the user's, kept from one command to the next.
type facts struct {
	scanner       scanner
	toolchains    memo[listing]
	settingsFiles memo[settingsListing]
	// git has a *gitFacts for each folder.
	git sync.Map
}

func (f *facts) gitOf(dir string) *gitFacts {
	known, _ := f.git.LoadOrStore(dir, &gitFacts{dir: dir})
	return known.(*gitFacts)
}

// A memo keeps a value until one of the files that it was made from changes.
// It is safe for concurrent use.
type memo[T any] struct {
	mu    sync.Mutex
	key   string
	value T
	// stats is nil if there is no value to keep.
	stats map[string]checkpoint.Stat
}

// get calls compute unless the kept value still holds, and has this key. compute returns the files that it has read.
func (m *memo[T]) get(key string, compute func() (value T, files []string, err error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stats != nil && m.key == key && m.isCurrent() {
		return m.value, nil
	}
	began := time.Now()
	value, files, err := compute()
	m.key, m.value, m.stats = key, value, nil
	if err != nil {
		return value, err
	}
	stats := map[string]checkpoint.Stat{}
	for _, file := range files {
		for _, path := range []string{file, paths.Resolve(file)} {
			stat, _ := checkpoint.Lstat(path) // a missing file has the zero value
			if stat.IsRacy(began) || stat.Changed > began.UnixNano() {
				return value, nil
			}
			stats[path] = stat
		}
	}
	m.stats = stats
	return value, nil
}

func (m *memo[T]) isCurrent() bool {
	for path, known := range m.stats {
		if stat, _ := checkpoint.Lstat(path); stat != known {
			return false
		}
	}
	return true
}
