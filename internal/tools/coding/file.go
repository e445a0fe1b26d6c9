package coding

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/atomicfile"
)

// A file is a path whose links were followed once, before the user was asked.
// It is opened through an [os.Root], so a link that is swapped in afterwards
// cannot lead out of the project.
type file struct {
	// path is the name that the editor knows, and real where it leads.
	path, real string
	root       string
	inProject  bool
}

func (f file) within(use func(root *os.Root, name string) error) error {
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return err
	}
	defer root.Close()
	name, err := filepath.Rel(f.root, f.real)
	if err == nil {
		err = use(root, name)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", f.path, cause.Err)
	}
	return err
}

// open refuses what is not a regular file: a pipe or a device could block for ever.
func (f file) open() (opened *os.File, info fs.FileInfo, err error) {
	err = f.within(func(root *os.Root, name string) error {
		info, err = root.Stat(name)
		switch {
		case err != nil:
		case info.IsDir():
			err = fmt.Errorf("%s is a folder; list it with glob", f.path)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("%s is not a regular file", f.path)
		default:
			opened, err = root.Open(name)
		}
		return err
	})
	return opened, info, err
}

// maxWhole is the size of the largest file that is held in memory, and so edited.
const maxWhole = 16 << 20

var errTooLarge = fmt.Errorf("the file is larger than %d MiB", maxWhole>>20)

func (f file) readAll() ([]byte, fs.FileInfo, error) {
	opened, info, err := f.open()
	if err != nil {
		return nil, nil, err
	}
	defer opened.Close()
	if info.Size() > maxWhole {
		return nil, info, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(opened, maxWhole+1))
	if len(data) > maxWhole {
		return nil, info, errTooLarge
	}
	return data, info, err
}

// missingFolders counts those that makeFolder would make.
func (f file) missingFolders() (n int) {
	for dir := filepath.Dir(f.real); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		n++
	}
	return n
}

func (f file) makeFolder() error {
	return f.within(func(root *os.Root, name string) error { return root.MkdirAll(filepath.Dir(name), 0o777) })
}

// replace gives the file this content, and keeps its links and attributes.
func (f file) replace(data []byte) error {
	return f.within(func(root *os.Root, name string) error {
		return atomicfile.Rewrite(root, name, bytes.NewReader(data))
	})
}

func (f file) remove() error {
	return f.within(func(root *os.Root, name string) error { return root.Remove(name) })
}

// removeEmptyFolder fails for anything else.
func (f file) removeEmptyFolder() error {
	return f.within(func(root *os.Root, name string) error {
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			return cmp.Or(err, fmt.Errorf("%s is not a folder", f.path))
		}
		return root.Remove(name)
	})
}

// chmod does nothing for the mode zero, which stands for none.
func (f file) chmod(mode fs.FileMode) error {
	if mode == 0 {
		return nil
	}
	return f.within(func(root *os.Root, name string) error { return root.Chmod(name, mode) })
}

func (f file) isLink() bool {
	info, err := os.Lstat(f.path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
