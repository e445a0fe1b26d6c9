package undo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// The copies of one undo are plain files, for the user to take. They stay until their session
// is deleted. Their folder, undone/SESSION/NAME in the state folder, holds:
const (
	// replacedFolder has what the undo replaced or removed.
	replacedFolder = "replaced"
	// earlierFolder has what the turn replaced, where the undo did not put that back.
	earlierFolder = "earlier"
	// recordFile says what the undo changed, for a redo.
	recordFile = "record.json"
)

// recordVersion rises with each change to a record that an older belay would misread.
const recordVersion = 1

// A undoRecord is a stored format.
type undoRecord struct {
	Version int            `json:"version"`
	Paths   []undoneFile   `json:"paths"`
	Staged  []stagedChange `json:"staged,omitempty"`
}

// A undoneFile is what an undo was about to do to one path.
type undoneFile struct {
	Path checkpoint.Path `json:"path"`
	// Repository is set for a file in a git folder. It is the top of that one's work tree.
	Repository checkpoint.Path `json:"repository,omitempty"`
	// EditorPath is set if the file was written through the editor.
	EditorPath checkpoint.Path `json:"editorPath,omitempty"`
	// Was is what the path held. Copy is then a file's copy in the folder, and Link a link's target.
	Was  checkpoint.Entry `json:"was,omitzero"`
	Copy checkpoint.Path  `json:"copy,omitempty"`
	Link checkpoint.Path  `json:"link,omitempty"`
	// Became is what it was to hold.
	Became checkpoint.Entry `json:"became,omitzero"`
}

// copies is the folder of one undo.
type copies struct {
	folder string
	// own is the session's own folder, from which the copies are named.
	own string
	// unsynced are the copies that a power cut could still take.
	unsynced []string
}

func copiesFolder(state, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q names no folder of copies", name)
	}
	return filepath.Join(state, "undone", name), nil
}

func (c *copies) has(part string) bool {
	_, err := os.Stat(filepath.Join(c.folder, part))
	return err == nil
}

func (c *copies) readRecord() (r undoRecord, err error) {
	path := filepath.Join(c.folder, recordFile)
	data, err := os.ReadFile(path)
	if err == nil {
		err = cmp.Or(fault.CheckVersion(path, data, recordVersion), json.Unmarshal(data, &r))
	}
	return r, err
}

// keepReplaced puts on disk all that the undo replaces or removes. A path of which no copy
// can be made is left as it is. The record keeps the paths of an attempt that was cut off.
func (c *copies) keepReplaced(all []*restoration) error {
	earlier, err := c.readRecord()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	now, planned := undoRecord{Staged: earlier.Staged}, map[checkpoint.Path]bool{}
	for _, r := range all {
		if !r.changes() {
			continue
		}
		entry, err := c.keep(r)
		switch {
		case isDiskFull(err):
			return systemCause(err)
		case err != nil:
			r.Left = fmt.Errorf("no copy of it could be kept: %w", systemCause(err))
		case !r.isRepair: // a redo must not take a repository apart again
			now.Paths, planned[entry.Path] = append(now.Paths, entry), true
		}
	}
	now.Paths = append(now.Paths, slices.DeleteFunc(earlier.Paths, func(e undoneFile) bool { return planned[e.Path] })...)
	if err := c.sync(); err != nil || len(now.Paths) == 0 {
		return err
	}
	return c.writeRecord(now)
}

func (c *copies) writeRecord(r undoRecord) error {
	r.Version = recordVersion
	data, _ := json.Marshal(r) // strings and numbers cannot fail
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return systemCause(err)
	}
	return systemCause(atomicfile.WriteSynced(filepath.Join(c.folder, recordFile), data))
}

// keepStaged adds to the record what an undo is about to change in a repository's index.
func (c *copies) keepStaged(changes []stagedChange) error {
	r, err := c.readRecord()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.Staged = append(r.Staged, changes...)
	return c.writeRecord(r)
}

func (c *copies) keep(r *restoration) (e undoneFile, err error) {
	e = undoneFile{Path: checkpoint.Path(r.file.Real), Was: checkpoint.Entry{Stat: r.now.Stat}, Became: kind(r.target.Kind)}
	e.Repository = checkpoint.Path(r.transitions[0].repository)
	e.Became.Mode, e.Became.Size = r.target.Mode, r.target.Size
	if r.target.Kind.HasContent() {
		e.Became.Object = r.target.hash("")
	}
	if r.doc != nil {
		e.EditorPath = checkpoint.Path(r.doc.Path)
	}
	switch r.now.Kind {
	case checkpoint.Link:
		target, err := r.now.read()
		e.Link = checkpoint.Path(target)
		return e, err
	case checkpoint.File:
		isBuffer := r.doc != nil && r.doc.Unsaved
		if isBuffer { // the editor may save over the disk's text
			if disk, _ := onDisk(r.file.Real); disk.Kind == checkpoint.File {
				_, err = c.put(earlierFolder, r.file.Real, disk, false)
			}
		}
		name, putErr := c.put(replacedFolder, r.file.Real, r.now, r.Deleted && !isBuffer)
		e.Copy = checkpoint.Path(name)
		return e, cmp.Or(err, putErr)
	}
	return e, nil
}

// keepEarlier copies each content that the turn has replaced, and that neither the project
// will hold nor git has. It fails only on a full disk.
func (c *copies) keepEarlier(all []*restoration) error {
	for _, r := range all {
		result := r.now
		if r.changes() {
			result = r.target
		}
		for _, v := range replacedContents(r.transitions) {
			if r.isGit() || v.sameContent(result) || slices.ContainsFunc(r.inGit, v.isBlob) {
				continue
			}
			if _, err := c.put(earlierFolder, r.file.Real, v, false); isDiskFull(err) {
				return systemCause(err)
			}
		}
	}
	return c.sync()
}

// put returns the name of a path's copy in the folder. It never replaces another content.
// If the path is about to be removed, a link serves as its copy, and takes no space.
func (c *copies) put(part, path string, v version, isLeaving bool) (name string, err error) {
	first := filepath.Join(part, paths.Short(c.own, path))
	if filepath.IsAbs(paths.Short(c.own, path)) {
		first = filepath.Join(part, "_elsewhere", strings.Replace(path, ":", "", 1))
	}
	name = first
	for n := 2; ; n++ {
		other, err := onDisk(filepath.Join(c.folder, name))
		if err != nil || other.sameContent(v) {
			return name, err
		}
		if other.Kind == checkpoint.Absent {
			break
		}
		name = fmt.Sprintf("%s.%d", first, n)
	}
	kept := filepath.Join(c.folder, name)
	return name, v.withContent(func(content io.ReadSeeker) error {
		if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
			return err
		}
		if isLeaving && !checkpoint.HasHardLinks(path) && os.Link(path, kept) == nil {
			return nil
		}
		c.unsynced = append(c.unsynced, kept)
		return File{Path: kept, Real: kept, Root: filepath.Dir(kept)}.withRoot(func(root *os.Root, name string) error {
			return atomicfile.RewriteUnsynced(root, name, content)
		})
	})
}

// sync waits for the disk on many goroutines, whose waits the system then combines.
func (c *copies) sync() error {
	var syncing errgroup.Group
	syncing.SetLimit(32)
	for _, path := range c.unsynced {
		syncing.Go(func() error { return syncFile(path) })
	}
	c.unsynced = nil
	return systemCause(syncing.Wait())
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) { // it could not be written, and its path is left as it is
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// transitions returns the undo of a record as transitions, which a redo takes back.
func (c *copies) transitions(r undoRecord) (pathTransitions, error) {
	transitions := pathTransitions{}
	for _, e := range r.Paths {
		s := transition{before: version{Entry: e.Was}, after: version{Entry: e.Became}, editorPath: string(e.EditorPath), repository: string(e.Repository)}
		s.before.anyMode, s.after.anyMode = e.Was.Kind == checkpoint.File && e.Was.Mode == 0, e.Became.Kind == checkpoint.File && e.Became.Mode == 0
		switch e.Was.Kind {
		case checkpoint.Link:
			s.before.open = inMemory([]byte(e.Link)).open
		case checkpoint.File:
			kept, err := onDisk(filepath.Join(c.folder, string(e.Copy)))
			if err != nil {
				return nil, err
			}
			s.before.open, s.before.Size, s.before.Changed = kept.open, kept.Size, 0
		}
		transitions[string(e.Path)] = []transition{s}
	}
	return transitions, nil
}
