package coding

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/session"
)

var errChangedSince = errors.New("it has been changed since")

// An Undone file is restored, unless Err says why not.
type Undone struct {
	Path string
	Err  error
}

// Undo takes changes back, file by file, as far as no one else has changed the
// file since. It can be repeated after a crash.
func (w *Workspace) Undo(ctx context.Context, changes []session.FileChanged) []Undone {
	var order []file
	byFile := map[string][]session.FileChanged{}
	for _, c := range changes {
		f := w.file(c.Path)
		if byFile[f.real] == nil {
			order = append(order, f)
		}
		byFile[f.real] = append(byFile[f.real], c)
	}
	undone := make([]Undone, len(order))
	for i, f := range order {
		undone[i] = Undone{Path: w.short(f.path), Err: w.restore(ctx, f, byFile[f.real])}
	}
	return undone
}

func (w *Workspace) restore(ctx context.Context, f file, changes []session.FileChanged) error {
	doc, err := w.load(ctx, f)
	if err != nil && !errors.Is(err, textedit.ErrBinary) {
		return err
	}
	if doc.editorErr != nil {
		return fmt.Errorf("the editor did not give its text, which may have unsaved changes: %w", doc.editorErr)
	}
	// Each change whose outcome is the bytes in hand is taken back. One that was
	// logged but never written, or is taken back already, fits nothing.
	data, exists := doc.bytes(), doc.exists
	for _, c := range slices.Backward(changes) {
		if exists && stamp(data) == c.After {
			data, exists = c.Before, !c.Created
		}
	}
	switch first := changes[0]; {
	case exists == first.Created || !bytes.Equal(data, first.Before):
		return errChangedSince
	case exists == doc.exists && bytes.Equal(data, doc.bytes()):
		return nil
	case !exists && !doc.conflict:
		if err := f.remove(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// It is only a buffer, which can be emptied but not closed.
	}
	_ = doc.decode(data) // a binary file too is written as it was
	if err := w.save(ctx, doc); err != nil {
		return err
	}
	_, _ = w.load(ctx, f) // or the buffer's new text would later pass for the user's typing
	return nil
}
