package config

import (
	"fmt"
	"os"
)

const (
	maxOwnFile     = 8 << 20
	maxProjectFile = 1 << 20
)

// readFile refuses a pipe, which would block for ever, and a device, which may never end.
func readFile(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a regular file of up to %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}

// ReadCABundle returns the content of the entry's caBundle.
func (s Server) ReadCABundle() ([]byte, error) { return readFile(s.CABundle, maxOwnFile) }
