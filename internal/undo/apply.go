package undo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

var (
	errInTheWay = errors.New("something else is in its place")
	errNotEmpty = errors.New("it holds other files")
)

// isDiskFull reports whether a write may succeed once the user has made room.
func isDiskFull(err error) bool {
	const windowsDiskFull, windowsHandleDiskFull = syscall.Errno(112), syscall.Errno(39)
	onWindows := os.PathSeparator == '\\' && (errors.Is(err, windowsDiskFull) || errors.Is(err, windowsHandleDiskFull))
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || onWindows
}

// systemCause drops the path and the operation from the system's error.
func systemCause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// A restorer carries restorations out. It never follows a link, and can start again after a crash.
type restorer struct {
	ctx  context.Context
	docs *Documents
	// rewritten are the inodes that were written in place, which changes their other names too.
	rewritten map[uint64]bool
}

// apply writes all that it can before it removes anything. It stops at a full disk and
// when ctx ends. Any other error is that of one path.
func apply(ctx context.Context, docs *Documents, all []*restoration) error {
	defer docs.buffers.beginCommand(false)() // the editor catches up as it does after a command
	w := restorer{ctx, docs, map[uint64]bool{}}
	innermostFirst := slices.Clone(all)
	slices.Reverse(innermostFirst)
	for _, pass := range []struct {
		order []*restoration
		do    func(*restoration) error
	}{
		{all, w.openFolder}, {all, w.writeIfFree}, {innermostFirst, w.clear}, {all, w.write}, {innermostFirst, w.closeFolder},
	} {
		for _, r := range pass.order {
			if !r.changes() {
				continue
			}
			r.Left = systemCause(pass.do(r))
			if isDiskFull(r.Left) || ctx.Err() != nil {
				return cmp.Or(ctx.Err(), r.Left)
			}
		}
	}
	return nil
}

// openFolder lets the later passes write in a folder that a command has made read-only.
func (w restorer) openFolder(r *restoration) error {
	if r.now.Kind != checkpoint.Folder || r.now.Mode&0o700 == 0o700 {
		return nil
	}
	return r.file.chmod(r.now.Mode | 0o700)
}

func (w restorer) closeFolder(r *restoration) error {
	if r.target.Kind != checkpoint.Folder {
		return nil
	}
	return r.file.chmod(r.target.Mode)
}

// isUntouched reports whether a path is unchanged since its target was chosen, and so matches its copy.
func (w restorer) isUntouched(r *restoration) bool {
	if r.doc != nil && r.doc.Unsaved {
		return true
	}
	now, err := checkpoint.Lstat(r.file.Real)
	if err != nil || now.Kind == checkpoint.Folder {
		return now.Kind == r.now.Kind
	}
	return now.Inode == r.now.Inode && (now.Size == r.now.Size && now.Modified == r.now.Modified || w.rewritten[now.Inode])
}

// clear removes a path that is new, or that is of another kind than its target.
func (w restorer) clear(r *restoration) error {
	if r.done || r.now.Kind == checkpoint.Absent {
		return nil
	}
	if !w.isUntouched(r) {
		return errChangedSince
	}
	err := r.file.remove()
	switch {
	case errors.Is(err, fs.ErrExist):
		return errNotEmpty
	case errors.Is(err, fs.ErrNotExist) && r.doc != nil: // it is only a buffer, which can be emptied but not closed
		r.doc.Text = ""
		return w.docs.save(w.ctx, *r.doc)
	}
	return err
}

func (w restorer) writeIfFree(r *restoration) error {
	if err := w.write(r); !errors.Is(err, errInTheWay) {
		return err
	}
	return nil
}

func (w restorer) write(r *restoration) error {
	if r.done || r.Deleted {
		return nil
	}
	dir := filepath.Dir(r.file.Real)
	now, err := checkpoint.Lstat(r.file.Real)
	isFree := errors.Is(err, fs.ErrNotExist)
	switch {
	case paths.Resolve(dir) != dir, errors.Is(err, syscall.ENOTDIR):
		return errInTheWay
	case isFree:
		if err = r.file.makeFolder(); err == nil {
			err = w.create(r)
		}
	case now.Kind == checkpoint.Folder && r.target.Kind == checkpoint.Folder:
	case r.now.Kind == checkpoint.Absent, now.Kind == checkpoint.Folder, r.target.Kind == checkpoint.Folder:
		return errInTheWay // perhaps the same name in other letter case
	case !w.isUntouched(r):
		return errChangedSince
	default:
		err = w.replace(r, now)
	}
	r.done = err == nil
	return err
}

// create gives the path a new file, link or folder.
func (w restorer) create(r *restoration) error {
	if r.doc != nil && r.doc.Unsaved {
		return w.throughEditor(r)
	}
	return r.file.withRoot(func(root *os.Root, name string) error {
		defer keepOwner(root, name, r.target.Stat)
		switch r.target.Kind {
		case checkpoint.Folder:
			return root.Mkdir(name, r.target.Mode.Perm()|0o700)
		case checkpoint.Link:
			target, err := r.target.read()
			if err != nil {
				return err
			}
			return atomicfile.ReplaceWithLink(root, name, string(target))
		}
		mode := r.target.Mode
		if r.target.anyMode {
			mode = 0o644
		}
		return atomicfile.Replace(root, name, 0o600, func(out *os.File) error {
			err := r.target.withContent(func(content io.ReadSeeker) error {
				_, err := io.Copy(out, content)
				return err
			})
			return cmp.Or(err, out.Chmod(mode))
		})
	})
}

// keepOwner restores a file's owner. That matters when root works in another user's project, as in a
// container.
func keepOwner(root *os.Root, name string, was checkpoint.Stat) {
	if os.Geteuid() == 0 && (was.Owner != 0 || was.Group != 0) {
		_ = root.Lchown(name, int(was.Owner), int(was.Group)) // the content matters more
	}
}

// replace gives a file or link its target. It keeps a file's links, owner and attributes.
func (w restorer) replace(r *restoration, now checkpoint.Stat) (err error) {
	isShared := checkpoint.HasHardLinks(r.file.Real)
	// After `ln -f a b`, a write to b would change a too.
	isAnotherFile := isShared && r.target.Inode != 0 && r.target.Inode != now.Inode
	switch {
	case now.Kind != checkpoint.File || r.target.Kind != checkpoint.File || isAnotherFile:
		return w.create(r)
	case r.target.sameContent(r.now):
	case r.doc != nil && !r.doc.bypassEditor:
		err = w.throughEditor(r)
	default:
		err = w.onDisk(r)
	}
	w.rewritten[now.Inode] = isShared && now.Inode != 0
	if err != nil || r.target.anyMode || r.target.Mode == now.Mode {
		return err
	}
	return r.file.chmod(r.target.Mode)
}

func (w restorer) onDisk(r *restoration) error {
	return r.file.withRoot(func(root *os.Root, name string) error {
		return r.target.withContent(func(content io.ReadSeeker) error { return atomicfile.RewriteUnsynced(root, name, content) })
	})
}

// throughEditor keeps the editor's buffer up to date. The editor may format as it saves, or
// change the line ends. Then the disk gets the very bytes, and the editor reloads those.
func (w restorer) throughEditor(r *restoration) error {
	data, err := r.target.read()
	if err != nil {
		return err
	}
	before, _ := checkpoint.Lstat(r.file.Real) // it may be only a buffer
	doc := *r.doc
	_ = doc.decode(data) // a binary file too is written as it was
	if err := w.docs.save(w.ctx, doc); err != nil {
		return err
	}
	_, _ = w.docs.Load(w.ctx, doc.File) // or the buffer's new text would later be taken for the user's typing
	saved, err := onDisk(r.file.Real)
	if err != nil || saved.sameContent(r.target) || doc.Unsaved && saved.Stat == before {
		return err
	}
	return w.onDisk(r)
}
