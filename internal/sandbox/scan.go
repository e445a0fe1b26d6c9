package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// These limit the size of a project that the sandbox protects. In a larger one, the user is asked about
// commands.
const (
	maxFolders   = 100_000
	maxProtected = 2_000
)

// ErrTooLarge means that the paths to protect cannot be worked out.
var ErrTooLarge = fmt.Errorf("the project has more than %d folders, or more than %d paths to protect", maxFolders, maxProtected)

// A scanner finds the paths that may need protection. After its first walk it reads
// only the folders that have changed.
type scanner struct {
	mu       sync.Mutex
	search   permission.Search
	roots    []string
	folders  map[string]*folder
	tooLarge bool
}

// A folder is the cached result of reading one folder.
type folder struct {
	// changed is zero if the folder was read too soon after a change to notice the next.
	changed           time.Time
	found, subfolders []string
}

func (s *scanner) find(ctx context.Context, roots []string, search permission.Search) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.search.Names, search.Names) || !slices.Equal(s.roots, roots) {
		s.folders, s.tooLarge = nil, false
	}
	s.search, s.roots = search, roots
	var found []string
	seen := make(map[string]*folder, len(s.folders))
	for queue := slices.Clone(roots); len(queue) > 0 && !s.tooLarge; queue = queue[1:] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if dir := queue[0]; seen[dir] == nil {
			f := s.read(dir)
			seen[dir], found, queue = f, append(found, f.found...), append(queue, f.subfolders...)
			s.tooLarge = len(seen) > maxFolders
		}
	}
	if s.tooLarge {
		return nil, ErrTooLarge
	}
	s.folders = seen
	for _, pattern := range search.Globs {
		matches, _ := doublestar.FilepathGlob(pattern) // a rule's pattern is good
		found = append(found, matches...)
	}
	return found, nil
}

func (s *scanner) read(dir string) *folder {
	stat, err := checkpoint.Lstat(dir)
	if err != nil {
		return new(folder)
	}
	changed := time.Unix(0, stat.Changed) // unlike the mtime, no command can set it back
	if known := s.folders[dir]; known != nil && known.changed.Equal(changed) {
		return known
	}
	f := new(folder)
	if time.Since(changed) > clockStep(changed) {
		f.changed = changed
	}
	entries, _ := os.ReadDir(dir) // a command cannot list it either
	for _, entry := range entries {
		name := entry.Name()
		if s.search.Wants(name, entry.IsDir()) {
			f.found = append(f.found, filepath.Join(dir, name))
		}
		// node_modules holds no secret of the user's, so it is walked only if a rule may name a file in
		// it.
		if entry.IsDir() && name != ".git" && (name != "node_modules" || len(s.search.Names) > 0) {
			f.subfolders = append(f.subfolders, filepath.Join(dir, name))
		}
	}
	return f
}

// clockStep estimates the timestamp resolution of the file system that gave this time.
func clockStep(stamp time.Time) time.Duration {
	if stamp.Nanosecond() == 0 {
		return 2 * time.Second
	}
	return 50 * time.Millisecond
}
