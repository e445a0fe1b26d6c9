package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// A PathResult is what has become of a path that was not as before.
type PathResult struct {
	// Path is relative to the session's own folder, if it lies there.
	Path string
	// Deleted is set if it had been new, and IsFolder if it is or was one.
	Deleted, IsFolder bool
	// IsMissing is set if nothing was at the path.
	IsMissing bool
	// Left is why it is left as it is, and Partial why only its last changes are taken back.
	Left, Partial error
}

// A restoration says what an undo or a redo does to one path.
type restoration struct {
	PathResult
	file        File
	transitions []transition
	now, target version
	// doc is set if the file goes back through the editor.
	doc *Document
	// isRepair is set for what a git folder needs to be whole again.
	isRepair bool
	// inGit holds the hashes under which git has versions of it, which then need no copy.
	inGit []checkpoint.Hash
	// done is set once the path holds its target.
	done bool
}

func (r *restoration) isGit() bool { return r.transitions[0].repository != "" }

func (r *restoration) isByCommand() bool {
	return slices.ContainsFunc(r.transitions, func(s transition) bool { return !s.isEdit() })
}

// changes reports whether the path is to be written or removed.
func (r *restoration) changes() bool { return r.Left == nil }

// Why a path is left as it is.
var (
	errAsBefore = errors.New("it is as it was")
	errOutside  = errors.New("it is outside this session's folders")
	errReadOnly = errors.New("it is read-only")
	errUnsaved  = errors.New("it has unsaved changes in the editor")
	errOnlyCopy = errors.New("it has the old content of a file that cannot be put back")
	errMoved    = errors.New("git's HEAD or stash has moved")
)

// maxEditorQueries is how many of the files that commands have changed the editor is asked about: it
// opens each. Unsaved text of the others is not lost, since the editor sees the conflict.
const maxEditorQueries = 100

// A targetChooser decides what becomes of each path, before any is touched.
type targetChooser struct {
	docs            *Documents
	mayLeaveProject bool
	// moves are the repositories whose HEAD or stash the turn has moved, the innermost first.
	moves []*gitMove
	// isRepair is set if the paths are what git folders need to be whole again.
	isRepair bool
	// folders are the session's.
	folders []string

	asked    int
	listings map[string][]string
}

// restorations returns a restoration for each path. A folder comes before what it holds.
func (p *targetChooser) restorations(ctx context.Context, transitions pathTransitions) (all []*restoration) {
	p.listings = map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(transitions)) {
		r := &restoration{file: locate(p.folders, path, path), transitions: transitions[path], isRepair: p.isRepair}
		r.Left = p.decide(ctx, r)
		if r.Left == nil && r.target.is(r.now) {
			r.Left = errAsBefore
		}
		r.Path, r.IsMissing = paths.Short(p.folders[0], path), r.now.Kind == checkpoint.Absent
		r.Deleted, r.IsFolder = r.target.Kind == checkpoint.Absent, cmp.Or(r.target.Kind, r.now.Kind, r.transitions[0].before.Kind) == checkpoint.Folder
		all = append(all, r)
	}
	for keepStrandedFiles(all) { // a file that stays may in turn have been moved
	}
	return all
}

// decide sets the target, and returns why the path is left as it is, if it is.
func (p *targetChooser) decide(ctx context.Context, r *restoration) (err error) {
	if p.isReachable(r) {
		if r.now, err = onDisk(r.file.Real); err != nil {
			return systemCause(err)
		}
		if last := r.transitions[len(r.transitions)-1].after; r.now.Stat == last.Stat && !last.Racy {
			r.now.Object = last.Object // so it need not be read
		}
	}
	r.target = r.now
	if !p.mayTouch(r) {
		if r.now.is(r.transitions[0].before) {
			return errAsBefore
		}
		return errOutside
	}
	editorErr := p.askEditor(ctx, r)
	r.target = r.now
	if r.now.is(r.transitions[0].before) && p.moveOf(r) == nil {
		return errAsBefore
	}
	target, why := p.target(r)
	switch {
	case r.doc != nil && r.doc.Unsaved && why != nil:
		return errUnsaved
	case target.is(r.now):
		return why
	case editorErr != nil:
		return editorErr
	case r.now.Kind == checkpoint.File && !r.now.anyMode && r.now.Mode&0o200 == 0 && r.transitions[len(r.transitions)-1].after.anyMode:
		return errReadOnly // no edit makes a file read-only, so the user has
	}
	if target.Kind.HasContent() && !target.sameContent(r.now) {
		if err := target.withContent(func(io.ReadSeeker) error { return nil }); err != nil {
			return fmt.Errorf("its old content is not at hand: %w", err)
		}
	}
	r.target, r.Partial = target, why
	return nil
}

// mayTouch allows the git folder of a session's repository, wherever that lies.
func (p *targetChooser) mayTouch(r *restoration) bool {
	return r.file.InProject || p.mayLeaveProject || r.isGit() && isRelated(r.transitions[0].repository, p.folders)
}

func (p *targetChooser) moveOf(r *restoration) *gitMove {
	if i := slices.IndexFunc(p.moves, func(m *gitMove) bool { return m.concerns(r.file.Real) }); i >= 0 && !r.isGit() {
		return p.moves[i]
	}
	return nil
}

func (p *targetChooser) target(r *restoration) (version, error) {
	if m := p.moveOf(r); m != nil {
		return m.rewind(r)
	}
	return rewind(r.now, r.transitions)
}

// askEditor has a file restored through the editor if it was written that way. It returns why the
// file must not be touched, if the editor has or may have unsaved text for it.
func (p *targetChooser) askEditor(ctx context.Context, r *restoration) error {
	byCommand := r.isByCommand()
	switch {
	case p.docs.editor().Read == nil && p.docs.editor().Write == nil, r.isGit():
		return nil
	case r.now.Kind != checkpoint.File && (byCommand || r.now.Kind != checkpoint.Absent || !p.isReachable(r)):
		return nil
	case byCommand:
		p.asked++
		if p.asked > maxEditorQueries {
			return nil
		}
	}
	f := r.file
	if named := Locate(p.folders, cmp.Or(r.transitions[0].editorPath, f.Path)); named.Real == f.Real {
		f = named
	}
	doc, err := p.docs.Load(ctx, f)
	switch {
	case err != nil: // it is not text, so the editor has no buffer for it
	case doc.Conflict, doc.Unsaved && byCommand:
		return errUnsaved
	case byCommand:
	case doc.EditorErr != nil:
		return fmt.Errorf("the editor did not give its text, which may have unsaved changes: %w", doc.EditorErr)
	default:
		r.doc = &doc
		if doc.Unsaved { // an editor need not save what it is given
			r.now = inMemory(doc.bytes())
		}
	}
	return nil
}

// isReachable is false if a link or a file has replaced a folder above the path, or if a folder
// lacks that exact name. On a file system that ignores case, a file renamed from a to A would
// otherwise count both as the old file and as a new one to delete.
func (p *targetChooser) isReachable(r *restoration) bool {
	path := r.file.Real
	if dir := filepath.Dir(path); !r.isByCommand() { // the model may have spelled it in any case
		return paths.Resolve(dir) == dir
	}
	for ; path != filepath.Dir(path) && !slices.Contains(p.folders, path); path = filepath.Dir(path) {
		dir := filepath.Dir(path)
		names, isRead := p.listings[dir]
		if !isRead {
			names = listFolder(dir)
			p.listings[dir] = names
		}
		if _, found := slices.BinarySearch(names, filepath.Base(path)); !found && names != nil {
			return false
		}
	}
	return true
}

// listFolder returns an empty list for what is no folder, and nil for one that cannot be read.
func listFolder(dir string) []string {
	names := []string{}
	if stat, _ := checkpoint.Lstat(dir); stat.Kind != checkpoint.Folder {
		return names
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// keepStrandedFiles leaves a moved file in its new place if it cannot go back to its old one. It
// reports whether it has found such a file.
func keepStrandedFiles(all []*restoration) (found bool) {
	stranded := map[checkpoint.Hash]bool{}
	for _, r := range all {
		first := r.transitions[0].before
		if !r.changes() && !errors.Is(r.Left, errAsBefore) && first.Kind == checkpoint.File && first.Size > 0 && first.Object != "" {
			stranded[first.Object] = true
		}
	}
	for _, r := range all {
		arrived := func(s transition) bool {
			return stranded[s.after.Object] && s.after.Object != r.transitions[0].before.Object
		}
		if r.changes() && r.now.Kind == checkpoint.File && slices.ContainsFunc(r.transitions, arrived) {
			r.Left, r.target, found = errOnlyCopy, r.now, true
		}
	}
	return found
}
