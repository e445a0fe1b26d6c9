package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// This file has the folders in which a session's sandbox keeps its files.

func (s *Session) folder() string { return paths.Resolve(s.opts.Key) }

// socketFolder is $TMPDIR, below the temporary folder, for a project that lies in /tmp.
const socketFolder = "t"

// Temp returns the session's temporary folder. With namespaces, commands see it as /tmp. Without, its own
// path must be short enough for a socket's.
func (s *Session) Temp() string {
	if confine.Proven().Namespaces {
		return filepath.Join(s.folder(), "tmp")
	}
	sum := sha256.Sum256([]byte(s.opts.Key))
	return filepath.Join(paths.Resolve("/tmp"), fmt.Sprintf("belay-%x", sum[:6]))
}

func (s *Session) makeTemp() error {
	temp := s.Temp()
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return err
	}
	// In a shared folder, another user may have made it first.
	if stat, err := checkpoint.Lstat(temp); err != nil || stat.Kind != checkpoint.Folder || int(stat.Owner) != os.Geteuid() {
		return fmt.Errorf("the sandbox's temporary folder %s is not your own", temp)
	}
	if confine.Proven().Namespaces {
		_ = os.Mkdir(filepath.Join(temp, socketFolder), 0o700) // mostly it is there
	}
	return nil
}

// Locate returns the file that commands mean by a path, if that is in their own /tmp or caches.
// Otherwise it returns the path.
func (s *Session) Locate(path string) string {
	if !confine.Proven().Namespaces {
		return path
	}
	if below, inTemp := strings.CutPrefix(path, "/tmp/"); inTemp {
		first, _, _ := strings.Cut(below, "/")
		own := filepath.Join(s.Temp(), below)
		// The empty entries on which the user's files are mounted do not count.
		if info, err := os.Lstat(own); err == nil && info.Mode().IsRegular() && info.Size() > 0 || !paths.Exists("/tmp/"+first) {
			return own
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range slices.Backward(s.cacheChanges) {
		if below, inCache := strings.CutPrefix(path, m.At+"/"); inCache && !paths.Exists(path) && paths.Exists(filepath.Join(m.From, below)) {
			return filepath.Join(m.From, below)
		}
	}
	return path
}

// Extend adds to a policy what only the sandbox knows.
func (s *Session) Extend(policy permission.Policy) permission.Policy {
	roots := policy.Roots
	policy.Hooks = sync.OnceValue(func() []string {
		var settings []gitSettings
		for _, root := range roots {
			settings = append(settings, s.facts.gitOf(root).readSettings(context.Background()))
		}
		return hooksIn(settings, roots)
	})
	if policy.Mode == permission.ModeAuto && confine.Proven().Files {
		policy.Temp = s.Temp()
		if store := s.store.Load(); store != nil {
			policy.Readable = append(slices.Clip(policy.Readable), *store)
		}
	}
	return policy
}
