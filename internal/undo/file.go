package undo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
)

// A File is a path whose links were followed once, before the user was asked.
// It is opened through an [os.Root], so a link that is swapped in afterwards
// cannot lead out of the project.
type File struct {
	// Path is the name that the editor knows, and Real where it leads.
	Path, Real string
	// Root is the session's folder that holds it, or else the nearest folder above it.
	Root      string
	InProject bool
}

// Locate follows the links in a clean, absolute path. folders are the session's.
func Locate(folders []string, path string) File {
	return locate(folders, path, paths.Resolve(path))
}

func locate(folders []string, path, resolved string) File {
	f := File{Path: path, Real: resolved}
	f.Root, f.InProject = paths.Containing(folders, f.Real)
	if !f.InProject {
		f.Root = paths.NearestFolder(filepath.Dir(f.Real))
	}
	return f
}

func (f File) withRoot(use func(root *os.Root, name string) error) error {
	root, err := os.OpenRoot(f.Root)
	if errors.Is(err, fs.ErrNotExist) { // a command has removed the session's folder
		root, err = os.OpenRoot(paths.NearestFolder(f.Root))
	}
	if err != nil {
		return err
	}
	defer root.Close()
	name, err := filepath.Rel(root.Name(), f.Real)
	if err == nil {
		err = use(root, name)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", f.Path, cause.Err)
	}
	return err
}

// Open refuses what is not a regular file: a pipe or a device could block for ever.
func (f File) Open() (opened *os.File, info fs.FileInfo, err error) {
	err = f.withRoot(func(root *os.Root, name string) error {
		info, err = root.Stat(name)
		switch {
		case err != nil:
		case info.IsDir():
			err = fmt.Errorf("%s is a folder; list it with glob", f.Path)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("%s is not a regular file", f.Path)
		default:
			opened, err = root.Open(name)
		}
		return err
	})
	return opened, info, err
}

// maxInMemory is the size of the largest file that is held in memory, and so edited.
const maxInMemory = 16 << 20

// ErrTooLarge means that a file cannot be a [Document].
var ErrTooLarge = fmt.Errorf("the file is larger than %d MiB", maxInMemory>>20)

func (f File) readAll() ([]byte, fs.FileInfo, error) {
	opened, info, err := f.Open()
	if err != nil {
		return nil, nil, err
	}
	defer opened.Close()
	if info.Size() > maxInMemory {
		return nil, info, ErrTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(opened, maxInMemory+1))
	if len(data) > maxInMemory {
		return nil, info, ErrTooLarge
	}
	return data, info, err
}

// missingFolders counts those that makeFolder would make.
func (f File) missingFolders() (n int) {
	for dir := filepath.Dir(f.Real); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		n++
	}
	return n
}

func (f File) makeFolder() error {
	return f.withRoot(func(root *os.Root, name string) error { return root.MkdirAll(filepath.Dir(name), 0o777) })
}

// rewrite keeps all of the file but its content.
func (f File) rewrite(data []byte) error {
	return f.withRoot(func(root *os.Root, name string) error { return atomicfile.Rewrite(root, name, bytes.NewReader(data)) })
}

func (f File) remove() error {
	return f.withRoot(func(root *os.Root, name string) error { return root.Remove(name) })
}

func (f File) chmod(mode fs.FileMode) error {
	if f.Real == f.Root { // a folder that may not be entered cannot be a root
		return os.Chmod(f.Real, mode)
	}
	return f.withRoot(func(root *os.Root, name string) error { return root.Chmod(name, mode) })
}

// IsLink reports whether the name itself is a symbolic link.
func (f File) IsLink() bool {
	info, err := os.Lstat(f.Path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}
