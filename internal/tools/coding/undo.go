package coding

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/tools/checkpoint"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/session"
)

// An Undoer takes changes to files back.
type Undoer struct {
	names locator
	docs  *documents
	// checkpointsOf returns the folder of a session's checkpoints.
	checkpointsOf func(session string) string
}

// Undo takes back the changes that these events tell of, file by file, as far as no one
// else has changed a file since. It returns what has become of each file that was not as
// before, and the calls whose checkpoints cannot be read. It can be repeated after a crash.
func (u *Undoer) Undo(ctx context.Context, events []session.Event) (outcomes []checkpoint.Outcome, lost map[string]error) {
	all := checkpoint.History{Steps: map[string][]checkpoint.Step{}}
	byCommand, lost := map[string]bool{}, map[string]error{}
	var edits []session.FileChanged
	for _, event := range events {
		switch e := event.(type) {
		case session.FileChanged:
			target := u.target(e)
			edits, all.Steps[target] = append(edits, e), append(all.Steps[target], stepOf(e))
			for _, dir := range newFolders(e) {
				all.Steps[dir] = append(all.Steps[dir], checkpoint.Step{After: checkpoint.Version{Kind: checkpoint.Folder}})
			}
		case session.Checkpoint:
			if e.Name == "" {
				continue
			}
			h, err := checkpoint.Load(u.checkpointsOf(e.Store), e.Name)
			if err != nil {
				lost[e.Call] = err
			}
			for target, steps := range h.Steps {
				all.Top, all.Steps[target], byCommand[target] = h.Top, append(all.Steps[target], steps...), true
			}
		}
	}
	folders := slices.DeleteFunc(newFolders(edits...), func(dir string) bool { return byCommand[dir] })
	// Files that only the edit tools have changed go back the way they came, through the editor.
	outcomes = u.undoEdits(ctx, slices.DeleteFunc(edits, func(e session.FileChanged) bool { return byCommand[u.target(e)] }))
	maps.DeleteFunc(all.Steps, func(target string, _ []checkpoint.Step) bool { return !byCommand[target] })
	// A new folder may be in the way of undoing a command, or hold a command's file until then.
	outcomes = append(outcomes, u.removeFolders(folders)...)
	outcomes = append(outcomes, u.undoOnDisk(ctx, all)...)
	return append(outcomes, u.removeFolders(folders)...), lost
}

// target returns the file that a change was made to, wherever its path leads by now.
func (u *Undoer) target(c session.FileChanged) string {
	if c.Target == "" {
		return u.names.file(c.Path).real
	}
	return c.Target
}

// newFolders returns the folders that were made for these changes.
func newFolders(changes ...session.FileChanged) (dirs []string) {
	for _, c := range changes {
		dir := c.Target
		for range c.NewFolders {
			dir = filepath.Dir(dir)
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// removeFolders removes the empty ones, innermost first. One that holds files is in use, and stays without a word.
func (u *Undoer) removeFolders(dirs []string) (outcomes []checkpoint.Outcome) {
	slices.Sort(dirs)
	for _, dir := range slices.Backward(dirs) {
		// Through a link that has come since, the name would mean someone else's folder.
		if f := u.names.file(dir); f.real == dir && f.removeEmptyFolder() == nil {
			outcomes = append(outcomes, checkpoint.Outcome{Path: u.names.relative(dir), Deleted: true, IsFolder: true})
		}
	}
	return outcomes
}

func stepOf(e session.FileChanged) checkpoint.Step {
	step := checkpoint.Step{
		Before: checkpoint.Version{
			Kind: checkpoint.File, Mode: e.Mode, HasMode: e.Mode != 0,
			Is:   func(data []byte) bool { return bytes.Equal(data, e.Before) },
			Read: func() ([]byte, error) { return e.Before, nil },
		},
		After: checkpoint.Version{Kind: checkpoint.File, Is: func(data []byte) bool { return stamp(data) == e.After }},
	}
	if e.Created {
		step.Before = checkpoint.Version{}
	}
	if e.Deleted {
		step.After = checkpoint.Version{}
	}
	return step
}

// maxAsked is how many files the editor is asked about before an undo: it opens each.
// Unsaved text of the others is not lost, since the editor sees the conflict.
const maxAsked = 100

func (u *Undoer) undoOnDisk(ctx context.Context, h checkpoint.History) (outcomes []checkpoint.Outcome) {
	targets := slices.Sorted(maps.Keys(h.Steps))
	if len(targets) == 0 {
		return nil
	}
	for _, target := range targets[:min(len(targets), maxAsked)] {
		if doc, err := u.docs.load(ctx, u.names.file(target)); err == nil && doc.mode != 0 && (doc.unsaved || doc.conflict) {
			h.Steps[target][len(h.Steps[target])-1].Doubt = "it has unsaved changes in the editor"
		}
	}
	defer u.docs.buffers.command(false)() // the editor catches up as it does after a command
	outcomes, err := h.Restore()
	if err != nil {
		outcomes = []checkpoint.Outcome{{Path: h.Top, Err: err}}
	}
	for i, o := range outcomes {
		outcomes[i].Path = u.names.relative(o.Path)
	}
	return outcomes
}

func (u *Undoer) undoEdits(ctx context.Context, changes []session.FileChanged) (outcomes []checkpoint.Outcome) {
	var order []file
	byFile := map[string][]session.FileChanged{}
	for _, c := range changes {
		f := u.names.file(c.Path)
		if byFile[f.real] == nil {
			order = append(order, f)
		}
		byFile[f.real] = append(byFile[f.real], c)
	}
	for _, f := range order {
		if err := u.restore(ctx, f, byFile[f.real]); !errors.Is(err, errAsBefore) {
			outcomes = append(outcomes, checkpoint.Outcome{Path: u.names.short(f.path), Deleted: byFile[f.real][0].Created, Err: err})
		}
	}
	return outcomes
}

var errAsBefore = errors.New("the file is as it was")

func (u *Undoer) restore(ctx context.Context, f file, changes []session.FileChanged) error {
	doc, err := u.docs.load(ctx, f)
	if err != nil && !errors.Is(err, textedit.ErrBinary) {
		return err
	}
	if doc.editorErr != nil {
		return fmt.Errorf("the editor did not give its text, which may have unsaved changes: %w", doc.editorErr)
	}
	// Each change whose outcome is the bytes in hand is taken back. One that was
	// logged but never written, or is taken back already, fits nothing.
	data, exists := doc.bytes(), doc.exists
	var mode fs.FileMode
	for _, c := range slices.Backward(changes) {
		if exists && stamp(data) == c.After || !exists && c.Deleted {
			data, exists, mode = c.Before, !c.Created, cmp.Or(c.Mode, mode)
		}
	}
	switch first := changes[0]; {
	case exists == first.Created || !bytes.Equal(data, first.Before):
		return checkpoint.ErrChangedSince
	case exists == doc.exists && bytes.Equal(data, doc.bytes()):
		return errAsBefore
	case !exists && !doc.conflict:
		if err := f.remove(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// It is only a buffer, which can be emptied but not closed.
	}
	_ = doc.decode(data)                 // a binary file too is written as it was
	doc.direct = doc.direct || mode != 0 // it was deleted on disk
	if err := u.docs.save(ctx, doc); err != nil {
		return err
	}
	if err := f.chmod(mode); err != nil {
		return err
	}
	_, _ = u.docs.load(ctx, f) // or the buffer's new text would later pass for the user's typing
	return nil
}
