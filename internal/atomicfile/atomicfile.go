// Package atomicfile replaces files, so that a reader sees the old content or the new.
// [Write] is for belay's own private files, each of which must have one writer at a
// time. [Rewrite] and [Replace] are for the user's. [Append] adds to a private log.
package atomicfile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/paths"
)

// Write replaces the file. A power cut may leave it empty.
func Write(path string, data []byte) error { return write(path, data, false) }

// WriteSynced is [Write] for a file that must survive a power cut intact.
func WriteSynced(path string, data []byte) error { return write(path, data, true) }

// WriteJSON is [Write] for a value's JSON.
func WriteJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Write(path, data)
}

func write(path string, data []byte, sync bool) error {
	draft := path + ".new"
	if err := writeFile(draft, os.O_TRUNC, data, sync); err != nil {
		_ = os.Remove(draft) // the first error is the one to tell
		return err
	}
	return waitForReaders(paths.ThisSystem, func() error { return os.Rename(draft, path) })
}

// Append adds data to a private file, which it makes if need be, with its folder. Unlike a
// replacement, that is not atomic: a reader must allow for a last line that is cut short.
func Append(path string, data []byte) error { return appendTo(path, data, false) }

// AppendSynced is [Append] for data that must survive a power cut.
func AppendSynced(path string, data []byte) error { return appendTo(path, data, true) }

func appendTo(path string, data []byte, sync bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writeFile(path, os.O_APPEND, data, sync)
}

func writeFile(path string, flag int, data []byte, sync bool) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
