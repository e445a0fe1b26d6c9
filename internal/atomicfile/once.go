package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// ReadOrCreate returns a file's content. If there is no file, it first makes a private one with this data.
// Processes that do so at once all get the same content.
func ReadOrCreate(path string, data []byte) ([]byte, error) {
	stored, err := os.ReadFile(path)
	if !errors.Is(err, os.ErrNotExist) {
		return stored, err
	}
	if err := create(path, data); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// create makes a private file that appears whole, and never replaces one.
func create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Link(temp.Name(), path)
	}
	return errors.Join(err, os.Remove(temp.Name()))
}
