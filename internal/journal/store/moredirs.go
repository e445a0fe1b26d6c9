package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/atomicfile"
)

// moreDirsFile is not a column, so that the store keeps a format that every
// release opens. Only a session that has further folders has the file.
func (s *Store) moreDirsFile(id string) string {
	return filepath.Join(s.Folder(id), "directories.json")
}

// SetMoreDirs notes the further folders of a session, for lists. Only its writer may call it.
func (s *Store) SetMoreDirs(id string, dirs []string) error {
	if stored, err := s.MoreDirs(id); err == nil && slices.Equal(stored, dirs) {
		return nil
	}
	data, err := json.Marshal(dirs)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.Folder(id), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(s.moreDirsFile(id), data)
}

// MoreDirs returns what SetMoreDirs was last given.
func (s *Store) MoreDirs(id string) (dirs []string, err error) {
	if id != filepath.Base(id) || !filepath.IsLocal(id) {
		return nil, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	data, err := os.ReadFile(s.moreDirsFile(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &dirs)
	}
	if err != nil {
		return nil, fmt.Errorf("read the further folders of session %s: %w", id, err)
	}
	return dirs, nil
}
