package undo

import (
	"context"
	"fmt"

	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
)

// Edits makes the changes of the file tools. The old content is on disk before each.
type Edits struct {
	docs    *Documents
	tracker *checkpoint.Tracker
	commit  func(session.Event) error
}

// An Edit is what one call does to one file.
type Edit struct {
	// Doc is the file as it is, and Text what it is to hold.
	Doc     Document
	Text    string
	Deleted bool
	// From is the file that this one is moved from, if any.
	From *Document
}

// After returns the document as the edit leaves it.
func (e *Edit) After() Document {
	doc := e.Doc
	doc.Text = e.Text
	if e.From != nil {
		doc.Encoding, doc.bypassEditor = e.From.Encoding, true
	}
	return doc
}

// Apply makes all of a call's edits, or none. Each one's Text is then what its file holds,
// which an editor may have formatted.
func (es *Edits) Apply(ctx context.Context, call string, edits []*Edit) error {
	var targets []string
	for _, e := range edits {
		targets = append(targets, e.Doc.Real)
	}
	defer es.tracker.BeginWrite(ctx, targets)()
	var made []session.FileChanged
	for _, e := range edits {
		logged, err := es.apply(ctx, call, e)
		made = append(made, logged...)
		if err != nil && len(edits) > 1 {
			return es.rollBack(context.WithoutCancel(ctx), made, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// fileChanged returns the event that lets a change be undone. It holds bytes, since an
// edit can take away all that told the encoding.
func fileChanged(call string, before, after Document) session.FileChanged {
	return session.FileChanged{
		Call: call, Path: before.Path, Target: before.Real,
		Before: before.bytes(), Created: !before.Exists, After: contentHash(after.bytes()),
		Tracked: true,
	}
}

// apply makes one edit, and returns what it has logged.
func (es *Edits) apply(ctx context.Context, call string, e *Edit) ([]session.FileChanged, error) {
	doc := e.After()
	back := fileChanged(call, e.Doc, doc)
	back.NewFolders = doc.missingFolders()
	if e.Deleted {
		back.After, back.Deleted, back.Mode = "", true, doc.mode
	}
	if err := es.commit(back); err != nil {
		return nil, fmt.Errorf("nothing was written, since it could not be undone: %w", err)
	}
	logged := []session.FileChanged{back}
	if e.Deleted {
		return logged, doc.remove()
	}
	err := es.docs.save(ctx, doc)
	if err == nil && e.From != nil && e.From.mode != 0 {
		err = doc.chmod(e.From.mode)
	}
	if err != nil {
		return logged, err
	}
	// An editor may format as it saves, and that is part of this edit.
	doc.Exists = true
	if saved, change, isChanged := es.logSince(ctx, call, doc); isChanged {
		logged, e.Text = append(logged, change), saved.Text
	}
	return logged, nil
}

// logSince logs what has become of a document, as part of a call's change.
func (es *Edits) logSince(ctx context.Context, call string, doc Document) (now Document, change session.FileChanged, isChanged bool) {
	now, err := es.docs.Load(ctx, doc.File)
	if err != nil || !now.Exists || doc.Exists && contentHash(now.bytes()) == contentHash(doc.bytes()) {
		return now, change, false
	}
	change = fileChanged(call, doc, now)
	_ = es.commit(change) // it counts anyway, and is written with the next batch
	return now, change, true
}

// Formatting counts what run does to these files as part of a call's change. It calls
// changed with each file that run has changed.
func (es *Edits) Formatting(ctx context.Context, call string, files []File, run func(), changed func(before, after Document)) {
	var (
		docs    []Document
		targets []string
	)
	for _, f := range files {
		if doc, err := es.docs.Load(ctx, f); err == nil {
			docs, targets = append(docs, doc), append(targets, f.Real)
		}
	}
	if docs != nil {
		defer es.tracker.BeginWrite(ctx, targets)()
	}
	run()
	for _, doc := range docs {
		if now, _, isChanged := es.logSince(ctx, call, doc); isChanged {
			changed(doc, now)
		}
	}
}

// rollBack keeps no copies: it replaces only what the model has just written.
func (es *Edits) rollBack(ctx context.Context, made []session.FileChanged, cause error) error {
	h := newFileHistory()
	for i, change := range made {
		h.addEdit(i, change)
	}
	p := targetChooser{docs: es.docs, folders: es.docs.folders(), mayLeaveProject: true}
	all := p.restorations(ctx, h.transitions)
	_ = apply(ctx, es.docs, all) // each file has its own error
	for _, r := range all {
		if r.Left != nil && !r.IsFolder {
			cause = fmt.Errorf("%w\n%s could not be put back: %w", cause, r.file.Path, r.Left)
		}
	}
	return fmt.Errorf("the other files are as they were, because %w", cause)
}
