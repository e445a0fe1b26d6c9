package coding

import (
	"context"
	"errors"
	"slices"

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
	if err != nil {
		return err
	}
	// Each change whose outcome is the text in hand is taken back. One that was
	// logged but never written, or is taken back already, fits nothing.
	text, exists := doc.text, doc.exists
	for _, c := range slices.Backward(changes) {
		if exists && digest(text) == c.After {
			text, exists = string(c.Before), !c.Created
		}
	}
	first := changes[0]
	switch {
	case exists == first.Created || exists && digest(text) != digest(string(first.Before)):
		return errChangedSince
	case text == doc.text && exists == doc.exists:
		return nil
	case !exists:
		return f.remove()
	}
	if err := w.save(ctx, doc, text); err != nil {
		return err
	}
	w.Host.Record(session.FileSeen{Path: f.real, Digest: digest(text)})
	return nil
}
