package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// This file has the folders in which a session's sandbox keeps its files.

func (s *Session) folder() string { return paths.Resolve(s.opts.Key) }

// keepForCommands stores a text that commands are to read, and returns its file. Another text gets another file,
// so a command that is running keeps its own.
func (s *Session) keepForCommands(name, text string) (string, error) {
	sum := sha256.Sum256([]byte(text))
	file := filepath.Join(s.folder(), "settings", fmt.Sprintf("%x-%s", sum[:8], name))
	if paths.Exists(file) {
		return file, nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), atomicfile.Write(file, []byte(text))); err != nil && !paths.Exists(file) {
		return "", fmt.Errorf("copy %s for the sandbox: %w", name, err)
	}
	return file, nil
}

// socketFolder is $TMPDIR, below the temporary folder, for a project that lies in /tmp.
const socketFolder = "t"

// Temp returns the session's temporary folder. With namespaces, commands see it as /tmp. Without, its own
// path must be short enough for a socket's.
func (s *Session) Temp() string {
	if confine.Proven().Namespaces {
		return filepath.Join(s.folder(), "tmp")
	}
	return shortTemp(s.opts.Key)
}

func shortTemp(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(paths.Resolve("/tmp"), fmt.Sprintf("belay-%x", sum[:6]))
}

// Remove deletes what the sandbox of the session with this key keeps outside that session's folder.
func Remove(key string) { _ = os.RemoveAll(shortTemp(key)) } // the system clears /tmp in the end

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
		if !paths.Exists("/tmp/"+first) || isNewerFile(own, path) {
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

// isNewerFile is false for an empty file, such as one on which the user's is mounted.
func isNewerFile(own, users string) bool {
	info, err := os.Lstat(own)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	other, err := os.Lstat(users)
	return err != nil || info.ModTime().After(other.ModTime())
}
