// Package atomicfile replaces files, so that a reader sees the old content or the new.
// [Write] is for belay's own private files, each of which must have one writer at a
// time. [Rewrite] and [Replace] are for the user's.
package atomicfile

import (
	"errors"
	"os"
)

// Write replaces the file. A power cut may leave it empty.
func Write(path string, data []byte) error { return write(path, data, false) }

// WriteSynced is [Write] for a file that must survive a power cut intact.
func WriteSynced(path string, data []byte) error { return write(path, data, true) }

func write(path string, data []byte, sync bool) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), path)
}
