package checkpoint

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/atomicfile"
)

// An Outcome is what has become of a path that was not as before.
type Outcome struct {
	Path string
	// Deleted is set if it had been new, and IsFolder if it is or was one.
	Deleted, IsFolder bool
	// Err is why it is left as it is.
	Err error
}

// A restoration is the work on one path.
type restoration struct {
	Outcome
	name  string // in the root
	steps []Step
	// now and target hold no data, which for many files would not fit in memory.
	now, target content
}

// Restore takes the steps back, as far as no one else has changed a path since. It never
// follows a link, and it can be repeated after a crash.
func (h History) Restore() ([]Outcome, error) {
	root, err := os.OpenRoot(h.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	all := plan(root, h.Steps)
	pass := func(order iter.Seq2[int, *restoration], do func(*restoration, *os.Root) error) {
		for _, r := range order {
			if r.Err == nil {
				r.Err = do(r, root)
			}
		}
	}
	pass(slices.All(all), (*restoration).openFolder)
	pass(slices.Backward(all), (*restoration).clear)
	pass(slices.All(all), (*restoration).write)
	pass(slices.Backward(all), (*restoration).closeFolder)
	outcomes := make([]Outcome, len(all))
	for i, r := range all {
		if cause, ok := errors.AsType[*fs.PathError](r.Err); ok {
			r.Err = cause.Err
		}
		outcomes[i] = r.Outcome
	}
	return outcomes, nil
}

// isReachable reports whether all that lies above a name is a real folder.
func isReachable(root *os.Root, name string) bool {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil && !errors.Is(err, fs.ErrPermission) || err == nil && !info.IsDir() {
			return false
		}
	}
	return true
}

func isTaken(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func inspect(root *os.Root, name string) (content, error) {
	if !isReachable(root, name) {
		return content{}, nil
	}
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return content{}, nil
	} else if err != nil {
		return content{}, err
	}
	found := statOf(info)
	c := content{kind: found.Kind, mode: found.Mode}
	if c.kind == File || c.kind == Link {
		c.data, err = readContent(filepath.Join(root.Name(), name), found)
	}
	return c, err
}

// openFolder lets the later passes write in a folder that a command has made read-only.
func (r *restoration) openFolder(root *os.Root) error {
	if r.now.kind != Folder || r.now.mode&0o700 == 0o700 {
		return nil
	}
	return root.Chmod(r.name, r.now.mode|0o700)
}

// clear removes what is new, or stands in the way of another kind.
func (r *restoration) clear(root *os.Root) error {
	if r.now.kind == Absent || r.now.kind == r.target.kind || r.now.kind != Folder && r.target.kind != Folder && !r.Deleted {
		return nil
	}
	err := root.Remove(r.name)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("it holds other files")
	}
	return err
}

func (r *restoration) write(root *os.Root) error {
	switch {
	case r.Deleted || r.now.kind == Folder && r.target.kind == Folder:
		return nil
	case !isReachable(root, r.name):
		return errNoFolder
	case r.now.kind == Absent && isTaken(root, r.name): // meanwhile, or in other letter case
		return ErrChangedSince
	case r.target.kind == Folder:
		return root.Mkdir(r.name, 0o700)
	}
	data, err := r.steps[0].Before.Read()
	if err != nil {
		return err
	}
	if r.target.kind == Link {
		return atomicfile.ReplaceWithLink(root, r.name, string(data))
	}
	return atomicfile.Replace(root, r.name, 0o600, func(out *os.File) error {
		if _, err := out.Write(data); err != nil {
			return err
		}
		return out.Chmod(r.target.mode)
	})
}

func (r *restoration) closeFolder(root *os.Root) error {
	if r.target.kind != Folder {
		return nil
	}
	return root.Chmod(r.name, r.target.mode)
}
