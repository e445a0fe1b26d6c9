package atomicfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// writeInPlace changes the content of the existing file, or leaves it as it was.
func writeInPlace(root *os.Root, name string, content io.ReadSeeker) error {
	f, err := openToWrite(root, name)
	if err != nil {
		return err
	}
	defer f.Close()
	defer keepAttributes(f)()

	oldSize, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	newSize, err := content.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	overlap := min(oldSize, newSize)
	old, discard, err := backUp(f, overlap)
	if err != nil {
		return err
	}
	defer discard()

	// Write the part that grows the file first, so that a full disk fails before a byte is lost.
	if newSize > oldSize {
		if _, err := copyRange(f, content, oldSize, newSize); err != nil {
			return errors.Join(err, f.Truncate(oldSize))
		}
	}
	// This can still fail, in a sparse file or on a file system that copies on write.
	if written, err := copyRange(f, content, 0, overlap); err != nil {
		return errors.Join(err, putBack(f, old, written, oldSize))
	}
	if err := f.Truncate(newSize); err != nil {
		return errors.Join(err, putBack(f, old, overlap, oldSize))
	}
	return f.Sync()
}

// openToWrite also opens a read-only file of this user's, which a rename could replace too.
func openToWrite(root *os.Root, name string) (*os.File, error) {
	f, err := root.OpenFile(name, os.O_RDWR, 0)
	if !errors.Is(err, fs.ErrPermission) {
		return f, err
	}
	info, statErr := root.Stat(name)
	if statErr != nil || root.Chmod(name, info.Mode()|0o600) != nil {
		return nil, err
	}
	f, err = root.OpenFile(name, os.O_RDWR, 0)
	if err = errors.Join(err, root.Chmod(name, info.Mode())); err != nil {
		_ = f.Close() // Close is safe on a nil file
		return nil, err
	}
	return f, nil
}

// copyRange copies the bytes from start to end to the same place in f, and syncs them.
// It returns the offset up to which f may have changed.
func copyRange(f *os.File, from io.ReadSeeker, start, end int64) (reached int64, err error) {
	if _, err := from.Seek(start, io.SeekStart); err != nil {
		return start, err
	}
	if _, err := f.Seek(start, io.SeekStart); err != nil {
		return start, err
	}
	n, err := io.CopyN(f, from, end-start)
	if err != nil {
		return start + n, err
	}
	return end, f.Sync()
}

// putBack restores f's size, and its first n bytes.
func putBack(f *os.File, old io.ReadSeeker, n, size int64) error {
	truncateErr := f.Truncate(size) // first, to free room
	_, err := copyRange(f, old, 0, n)
	if err = errors.Join(truncateErr, err); err != nil {
		return fmt.Errorf("the file is left half written: %w", err)
	}
	return nil
}

// maxBackupInMemory is the size above which a backup goes to a temporary file.
const maxBackupInMemory = 16 << 20

// backUp returns a copy of f's first n bytes, and a function that discards it.
func backUp(f *os.File, n int64) (backup io.ReadSeeker, discard func(), err error) {
	part := io.NewSectionReader(f, 0, n)
	if n <= maxBackupInMemory {
		data := make([]byte, n)
		_, err := io.ReadFull(part, data)
		return bytes.NewReader(data), func() {}, err
	}
	temp, err := os.CreateTemp("", "belay-backup-")
	if err != nil {
		return nil, nil, err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	removed := os.Remove(temp.Name()) == nil
	discard = func() {
		_ = temp.Close()
		if !removed {
			_ = os.Remove(temp.Name())
		}
	}
	if _, err := io.Copy(temp, part); err != nil {
		discard()
		return nil, nil, err
	}
	return temp, discard, nil
}
