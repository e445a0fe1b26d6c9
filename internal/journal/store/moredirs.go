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
func (f Files) moreDirsFile(id string) string {
	return filepath.Join(f.Folder(id), "directories.json")
}

// SetMoreDirs notes the further folders of a session, for lists. Only its writer may call it.
func (f Files) SetMoreDirs(id string, dirs []string) error {
	if stored, err := f.MoreDirs(id); err == nil && slices.Equal(stored, dirs) {
		return nil
	}
	data, err := json.Marshal(dirs)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.Folder(id), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(f.moreDirsFile(id), data)
}

// MoreDirs returns what SetMoreDirs was last given.
func (f Files) MoreDirs(id string) (dirs []string, err error) {
	if id != filepath.Base(id) || !filepath.IsLocal(id) {
		return nil, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	data, err := os.ReadFile(f.moreDirsFile(id))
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
