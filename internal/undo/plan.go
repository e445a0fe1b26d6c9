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

// An Outcome is what has become of a path that was not as before.
type Outcome struct {
	// Path is relative to the session's own folder, if it lies there.
	Path string
	// Deleted is set if it had been new, and IsFolder if it is or was one.
	Deleted, IsFolder bool
	// IsMissing is set if nothing was at the path.
	IsMissing bool
	// Left is why it is left as it is, and InPart why only its last changes are taken back.
	Left, InPart error
}

// A restoration is the work on one path.
type restoration struct {
	Outcome
	file        File
	steps       []step
	now, target version
	// doc is set if the file goes back through the editor.
	doc *Document
	// isRepair is set for what a git folder needs to be whole again.
	isRepair bool
	// inGit holds the names under which git has versions of it, which then need no copy.
	inGit []checkpoint.Name
	// done is set once the path holds its target.
	done bool
}

func (r *restoration) isGit() bool { return r.steps[0].repository != "" }

func (r *restoration) isByCommand() bool {
	return slices.ContainsFunc(r.steps, func(s step) bool { return !s.isEdit() })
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

// maxAsked is how many of the files that commands have changed the editor is asked about: it
// opens each. Unsaved text of the others is not lost, since the editor sees the conflict.
const maxAsked = 100

// A planner decides what becomes of each path, before any is touched.
type planner struct {
	docs            *Documents
	mayLeaveProject bool
	// moves are the repositories whose HEAD or stash the turn has moved, the innermost first.
	moves []*move
	// isRepair is set if the paths are what git folders need to be whole again.
	isRepair bool
	// folders are the session's.
	folders []string

	asked    int
	listings map[string][]string
}

// plan returns a restoration for each path. A folder comes before what it holds.
func (p *planner) plan(ctx context.Context, steps pathSteps) (all []*restoration) {
	p.listings = map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(steps)) {
		r := &restoration{file: locate(p.folders, path, path), steps: steps[path], isRepair: p.isRepair}
		if r.Left = p.decide(ctx, r); r.Left == nil && r.target.is(r.now) {
			r.Left = errAsBefore
		}
		r.Path, r.IsMissing = paths.Short(p.folders[0], path), r.now.Kind == checkpoint.Absent
		r.Deleted, r.IsFolder = r.target.Kind == checkpoint.Absent, cmp.Or(r.target.Kind, r.now.Kind, r.steps[0].before.Kind) == checkpoint.Folder
		all = append(all, r)
	}
	for keepMoved(all) { // a file that stays may in turn have been moved
	}
	return all
}

// decide sets the target, and returns why the path is left as it is, if it is.
func (p *planner) decide(ctx context.Context, r *restoration) (err error) {
	if p.isReachable(r) {
		if r.now, err = onDisk(r.file.Real); err != nil {
			return cause(err)
		}
		if last := r.steps[len(r.steps)-1].after; r.now.Stat == last.Stat && !last.Fresh {
			r.now.Object = last.Object // so it need not be read
		}
	}
	if r.target = r.now; !p.mayTouch(r) {
		if r.now.is(r.steps[0].before) {
			return errAsBefore
		}
		return errOutside
	}
	editorErr := p.askEditor(ctx, r)
	if r.target = r.now; r.now.is(r.steps[0].before) && p.moveOf(r) == nil {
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
	case r.now.Kind == checkpoint.File && !r.now.anyMode && r.now.Mode&0o200 == 0 && r.steps[len(r.steps)-1].after.anyMode:
		return errReadOnly // an edit leaves none so
	}
	if target.Kind.HasContent() && !target.holdsSame(r.now) {
		if err := target.with(func(io.ReadSeeker) error { return nil }); err != nil {
			return fmt.Errorf("its old content is not at hand: %w", err)
		}
	}
	r.target, r.InPart = target, why
	return nil
}

// mayTouch allows the git folder of a session's repository, wherever that lies.
func (p *planner) mayTouch(r *restoration) bool {
	return r.file.InProject || p.mayLeaveProject || r.isGit() && isRelated(r.steps[0].repository, p.folders)
}

func (p *planner) moveOf(r *restoration) *move {
	if i := slices.IndexFunc(p.moves, func(m *move) bool { return m.concerns(r.file.Real) }); i >= 0 && !r.isGit() {
		return p.moves[i]
	}
	return nil
}

func (p *planner) target(r *restoration) (version, error) {
	if m := p.moveOf(r); m != nil {
		return m.rewind(r)
	}
	return rewind(r.now, r.steps)
}

// askEditor has the file go back through the editor if it came that way. It returns why
// the file must not be touched, if the editor has or may have unsaved text for it.
func (p *planner) askEditor(ctx context.Context, r *restoration) error {
	byCommand := r.isByCommand()
	switch {
	case p.docs.editor().Read == nil && p.docs.editor().Write == nil, r.isGit():
		return nil
	case r.now.Kind != checkpoint.File && (byCommand || r.now.Kind != checkpoint.Absent || !p.isReachable(r)):
		return nil
	case byCommand:
		if p.asked++; p.asked > maxAsked {
			return nil
		}
	}
	f := r.file
	if named := Locate(p.folders, cmp.Or(r.steps[0].editorPath, f.Path)); named.Real == f.Real {
		f = named
	}
	doc, err := p.docs.Load(ctx, f)
	switch {
	case err != nil: // it is no text, so no buffer stands for it
	case doc.Conflict, doc.Unsaved && byCommand:
		return errUnsaved
	case byCommand:
	case doc.EditorErr != nil:
		return fmt.Errorf("the editor did not give its text, which may have unsaved changes: %w", doc.EditorErr)
	default:
		if r.doc = &doc; doc.Unsaved { // an editor need not save what it is given
			r.now = inMemory(doc.bytes())
		}
	}
	return nil
}

// isReachable is false if a link or a file stands above a path, or if a folder lacks the very
// name. Where letter case does not count, a file that was renamed from a to A would else pass
// for both the old one and a new one to delete.
func (p *planner) isReachable(r *restoration) bool {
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

// keepMoved leaves a file in its new place if it cannot go back to its old one. It reports
// whether it has found one.
func keepMoved(all []*restoration) (found bool) {
	stranded := map[checkpoint.Name]bool{}
	for _, r := range all {
		first := r.steps[0].before
		if !r.changes() && !errors.Is(r.Left, errAsBefore) && first.Kind == checkpoint.File && first.Size > 0 && first.Object != "" {
			stranded[first.Object] = true
		}
	}
	for _, r := range all {
		arrived := func(s step) bool { return stranded[s.after.Object] && s.after.Object != r.steps[0].before.Object }
		if r.changes() && r.now.Kind == checkpoint.File && slices.ContainsFunc(r.steps, arrived) {
			r.Left, r.target, found = errOnlyCopy, r.now, true
		}
	}
	return found
}
