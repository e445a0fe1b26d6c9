package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/paths"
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
	folders  []*folder
	tooLarge bool
}

// A folder is the cached result of reading one folder.
type folder struct {
	path string
	// changed is the inode's time, which no command can set back. It is zero if the folder must be read
	// again, as when it was read too soon after a change to notice the next.
	changed           int64
	found, subfolders []string
}

// find with mayBeOld keeps to what an earlier call has found, if there was one.
func (s *scanner) find(ctx context.Context, roots []string, search permission.Search, mayBeOld bool) (found []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.search.Names, search.Names) || !slices.Equal(s.roots, roots) {
		s.folders, s.tooLarge = nil, false
	}
	s.search, s.roots = search, roots
	if !s.tooLarge && (s.folders == nil || !mayBeOld && s.markChanged()) {
		if err := s.walk(ctx); err != nil {
			return nil, err
		}
	}
	if s.tooLarge {
		return nil, ErrTooLarge
	}
	for _, f := range s.folders {
		found = append(found, f.found...)
	}
	return append(found, search.Matches()...), nil
}

// markChanged marks the folders that have changed, and reports whether there is one. Each command waits
// for this, so it uses every processor.
func (s *scanner) markChanged() bool {
	const share = 512
	var (
		checking sync.WaitGroup
		changed  atomic.Bool
	)
	for part := range slices.Chunk(s.folders, share) {
		checking.Go(func() {
			for _, f := range part {
				if stat, err := checkpoint.Lstat(f.path); err != nil || stat.Changed != f.changed {
					f.changed = 0
					changed.Store(true)
				}
			}
		})
	}
	checking.Wait()
	return changed.Load()
}

func (s *scanner) walk(ctx context.Context) error {
	known := make(map[string]*folder, len(s.folders))
	for _, f := range s.folders {
		known[f.path] = f
	}
	folders := make([]*folder, 0, len(s.folders))
	for queue := paths.Outermost(s.roots); len(queue) > 0 && !s.tooLarge; queue = queue[1:] {
		f := known[queue[0]]
		if f == nil || f.changed == 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			f = s.read(queue[0])
		}
		folders, queue = append(folders, f), append(queue, f.subfolders...)
		s.tooLarge = len(folders) > maxFolders
	}
	s.folders = folders
	return nil
}

func (s *scanner) read(dir string) *folder {
	f := &folder{path: dir}
	if stat, err := checkpoint.Lstat(dir); err == nil && !stat.IsRacy(time.Now()) {
		f.changed = stat.Changed
	}
	entries, _ := os.ReadDir(dir) // a command cannot list it either
	for _, entry := range entries {
		name := entry.Name()
		if s.search.Wants(dir, name, entry.IsDir()) {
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
